# Under distcc the optimizer runs on the machine that compiles. Here that is a server on loopback.
write_getter_program a.c
mkdir -p server/tmp client
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

# The server has the optimizer, behind the name of a compiler. The client has only the compiler.
cat >server/attributor-clang <<END
#!/bin/sh
echo "\$*" >>"$PWD/server/jobs"
exec attributor cc --strict --icv-semantics runtime clang-22 "\$@"
END
chmod +x server/attributor-clang
ln -s "$(command -v clang-22)" client/attributor-clang
printf '%s\n' "$PWD/server/attributor-clang" "$(command -v clang-22)" >server/allowed
# As root the server would become another user, who cannot enter this folder. In a namespace of its
# own it does not seem to be root.
TMPDIR=$PWD/server/tmp DISTCC_CMDLIST=$PWD/server/allowed unshare --user \
  distccd --daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --port "$port" --jobs 1 \
  --log-file "$PWD/server/log" &
server=$!
trap 'kill $server' EXIT
for _ in $(seq 100); do
  ! (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null || break
  sleep 0.1
done

export DISTCC_HOSTS=127.0.0.1:$port DISTCC_FALLBACK=0 DISTCC_DIR=$PWD/client
PATH=$PWD/client:$PATH distcc attributor-clang -O2 -fopenmp -c a.c
has -O2 server/jobs
never_calls omp_get_max_threads a.o

# Where the machines share their files, the launcher can stand in front of distcc instead.
rm a.o
launch distcc clang-22 -O2 -fopenmp -c a.c
never_calls omp_get_max_threads a.o
[ "$(grep -c COMPILE_OK server/log)" = 2 ]
