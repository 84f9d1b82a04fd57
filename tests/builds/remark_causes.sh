# A miss names its true cause, and following its advice cures it.
cat >level.toml <<'END'
version = 1
[state.level]
scope = "thread"
[[function]]
name = "rt_level"
signature = "i32 ()"
returns = "level"
END
cat >a.cpp <<'END'
extern "C" int rt_level();
inline int &at(int *cells, int i) { return cells[i]; }
void add(int *cells, int n) { for (int i = 0; i < n; i++) at(cells, i) += rt_level(); }
END
launch --remarks --model level.toml clang++-22 -O2 -c a.cpp 2>shown
has 'is not speculatable, so it stays in its loop' shown
lacks getter-kept shown
sed -i 's|^returns = .*|returns = { state = "level", speculatable = true }|' level.toml
launch --remarks --model level.toml clang++-22 -O2 -c a.cpp 2>shown
has getters-hoisted shown
lacks getter-kept shown
