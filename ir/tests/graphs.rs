//! Checks the graphs against their definitions.

use std::fmt::Write;

use attributor_ir::{Block, Body, CallGraph, Callback, Cfg, Dominators, Func, Loops, Module};
use quickcheck::{Arbitrary, Gen, QuickCheck};

/// The successors of each node.
#[derive(Clone, Debug)]
struct Graph(Vec<Vec<usize>>);

impl Arbitrary for Graph {
    fn arbitrary(random: &mut Gen) -> Self {
        let count = 2 + usize::arbitrary(random) % 12;
        // Nothing may branch to the entry.
        let mut successors = |_| {
            let degree = [0, 1, 1, 2, 2, 2, 3][usize::arbitrary(random) % 7];
            (0..degree).map(|_| 1 + usize::arbitrary(random) % (count - 1)).collect()
        };
        Self((0..count).map(&mut successors).collect())
    }
}

impl Graph {
    /// A module whose one function has a block for each node.
    fn as_blocks(&self) -> Module {
        let mut text = String::from("define void @f(ptr %p) {\n");
        for (node, successors) in self.0.iter().enumerate() {
            let labels: Vec<_> = successors.iter().map(|next| format!("label %b{next}")).collect();
            writeln!(text, "b{node}: indirectbr ptr %p, [{}]", labels.join(", ")).unwrap();
        }
        parse(&(text + "}"))
    }

    /// A module with a function for each node.
    fn as_functions(&self) -> Module {
        let mut text = String::new();
        for (node, successors) in self.0.iter().enumerate() {
            let calls: String =
                successors.iter().map(|next| format!("call void @f{next}()\n")).collect();
            writeln!(text, "define void @f{node}() {{\n{calls}ret void\n}}").unwrap();
        }
        parse(&text)
    }

    /// Whether a path leads from `from` to `to` without touching `avoided`.
    fn reaches(&self, from: usize, to: usize, avoided: Option<usize>) -> bool {
        let (mut seen, mut pending) = (vec![false; self.0.len()], vec![from]);
        while let Some(node) = pending.pop() {
            if Some(node) != avoided && !std::mem::replace(&mut seen[node], true) {
                pending.extend(&self.0[node]);
            }
        }
        seen[to]
    }

    fn is_on_cycle(&self, node: usize) -> bool {
        self.0[node].iter().any(|&next| self.reaches(next, node, None))
    }

    fn dominates(&self, above: usize, below: usize) -> bool {
        above == below || (self.reaches(0, below, None) && !self.reaches(0, below, Some(above)))
    }

    fn is_in_loop(&self, header: usize, node: usize) -> bool {
        let is_latch =
            |&latch: &usize| self.0[latch].contains(&header) && self.dominates(header, latch);
        let mut latches = (0..self.0.len()).filter(is_latch);
        self.reaches(0, node, None)
            && latches.any(|latch| node == header || self.reaches(node, latch, Some(header)))
    }

    fn has_reachable_cycle(&self) -> bool {
        (0..self.0.len()).any(|node| self.reaches(0, node, None) && self.is_on_cycle(node))
    }

    fn without_back_edges(&self) -> Self {
        let mut forward = self.clone();
        for (node, successors) in forward.0.iter_mut().enumerate() {
            successors.retain(|&next| !self.dominates(next, node));
        }
        forward
    }
}

fn parse(text: &str) -> Module {
    Module::parse(text.as_bytes().to_vec()).unwrap()
}

fn check(property: fn(Graph)) {
    QuickCheck::new().rng(Gen::from_size_and_seed(16, 1)).tests(400).quickcheck(property);
}

fn graphs_of(module: &Module) -> (&Body, Cfg, Dominators, Loops) {
    let (_, body) = module.bodies().next().unwrap();
    let cfg = Cfg::new(body);
    let dominators = Dominators::new(body, &cfg);
    let loops = Loops::new(body, &cfg, &dominators);
    (body, cfg, dominators, loops)
}

#[test]
fn the_cfg_has_each_reachable_edge() {
    check(|graph| {
        let module = graph.as_blocks();
        let (body, cfg, ..) = graphs_of(&module);
        assert_eq!(cfg.has_cycle(), graph.has_reachable_cycle());
        for block in body.blocks() {
            assert_eq!(cfg.is_reachable(block), graph.reaches(0, block.index(), None));
            let sources = body.blocks().filter(|&source| cfg.is_reachable(source));
            let expected: Vec<Block> = sources
                .flat_map(|source| {
                    body.successors(source)
                        .iter()
                        .filter(|&&next| next == block)
                        .map(move |_| source)
                })
                .collect();
            assert_eq!(cfg.predecessors(block), expected);
            for source in
                expected.into_iter().filter(|&source| cfg.order(source) >= cfg.order(block))
            {
                assert!(graph.reaches(block.index(), source.index(), None));
            }
        }
    });
}

#[test]
fn a_dominator_is_on_every_path() {
    check(|graph| {
        let module = graph.as_blocks();
        let (body, cfg, tree, _) = graphs_of(&module);
        for above in body.blocks() {
            for below in body.blocks() {
                assert_eq!(
                    tree.dominates(above, below),
                    graph.dominates(above.index(), below.index())
                );
            }
        }
        let reachable = || cfg.reverse_postorder().iter().copied();
        for block in reachable() {
            let strict =
                || reachable().filter(|&above| above != block && tree.dominates(above, block));
            assert_eq!(tree.depth(block) as usize, strict().count());
            assert_eq!(tree.immediate(block), strict().next_back());
            let children: Vec<_> =
                reachable().filter(|&child| tree.immediate(child) == Some(block)).collect();
            assert_eq!(tree.children(block), children);
            let from_here = tree.preorder().iter().skip_while(|&&other| other != block);
            let subtree = from_here.take_while(|&&other| tree.dominates(block, other));
            assert_eq!(
                subtree.count(),
                reachable().filter(|&other| tree.dominates(block, other)).count()
            );
            for other in reachable() {
                let shared = reachable()
                    .rfind(|&above| tree.dominates(above, block) && tree.dominates(above, other));
                assert_eq!(Some(tree.common(block, other)), shared);
            }
        }
    });
}

#[test]
fn a_loop_holds_what_reaches_its_latches() {
    check(|graph| {
        let module = graph.as_blocks();
        let (body, _, _, loops) = graphs_of(&module);
        assert_eq!(loops.is_reducible(), !graph.without_back_edges().has_reachable_cycle());
        for block in body.blocks() {
            for header in body.blocks() {
                assert_eq!(
                    loops.contains(header, block),
                    graph.is_in_loop(header.index(), block.index())
                );
            }
            let mut around: Vec<Block> = loops.headers().to_vec();
            around.retain(|&header| loops.contains(header, block));
            around.reverse();
            assert_eq!(loops.depth(block) as usize, around.len());
            assert!(
                std::iter::successors(loops.innermost(block), |&header| loops.parent(header))
                    .eq(around)
            );
        }
    });
}

#[test]
fn deep_nests_need_no_deep_stack() {
    const DEPTH: usize = 20_000;
    let headers = (0..=DEPTH).map(|node| vec![node + 1]);
    let latches = (0..DEPTH).map(|level| vec![DEPTH - level, DEPTH + level + 2]);
    let module = Graph(headers.chain(latches).chain([vec![]]).collect()).as_blocks();
    let (body, _, tree, loops) = graphs_of(&module);
    assert_eq!(loops.depth(body.blocks().nth(DEPTH).unwrap()) as usize, DEPTH);
    assert_eq!(tree.depth(body.blocks().next_back().unwrap()) as usize, 2 * DEPTH + 1);
}

#[test]
fn components_are_the_functions_that_reach_each_other() {
    check(|graph| {
        let module = graph.as_functions();
        let calls = CallGraph::new(&module);
        let func = |node: usize| module.find_function(&format!("f{node}")).unwrap();
        assert_eq!(calls.bottom_up().len(), graph.0.len());
        assert!(calls.bottom_up().is_sorted_by_key(|&func| calls.scc(func)));
        for from in 0..graph.0.len() {
            assert_eq!(calls.is_recursive(func(from)), graph.is_on_cycle(from));
            for to in 0..graph.0.len() {
                let (forth, back) = (graph.reaches(from, to, None), graph.reaches(to, from, None));
                assert_eq!(calls.scc(func(from)) == calls.scc(func(to)), forth && back);
                assert!(!forth || calls.scc(func(to)) <= calls.scc(func(from)));
            }
        }
    });
}

#[test]
fn any_use_but_a_matching_call_is_an_unknown_caller() {
    let module = parse(
        "@table = constant [1 x ptr] [ptr @stored]
        @alias = alias void (), ptr @aliased
        @label = constant ptr blockaddress(@labelled, %next)
        define internal void @called() { ret void }
        define internal void @labelled() { br label %next  next: ret void }
        define internal void @stored() { ret void }
        define internal void @aliased() { ret void }
        define internal void @passed() { ret void }
        define internal void @mistyped() { ret void }
        define internal void @personality() { ret void }
        define void @exported(ptr %p) personality ptr @personality {
          call void @called()
          call void @exported(ptr @passed)
          call void @mistyped(i32 1)
          ret void
        }",
    );
    let calls = CallGraph::new(&module);
    let known = module.functions().filter(|&func| !calls.has_unknown_callers(func));
    assert_eq!(
        known.map(|func| module.function_name(func)).collect::<Vec<_>>(),
        ["called", "labelled"]
    );
}

const BROKERS: &str = "
    declare !callback !0 void @fork(i32, void (i8*, ...)*, ...)
    declare void @spawn(void (i8*)*, i8*)
    define internal void @region(i8* %id, i32 %a, i32 %b, i32 %c) { ret void }
    define internal void @task(i8* %data) { ret void }
    define void @main() {
      call void (i32, void (i8*, ...)*, ...) @fork(i32 2,
        void (i8*, ...)* bitcast (void (i8*, i32, i32, i32)* @region to void (i8*, ...)*), i32 5, i64 6)
      call void @spawn(void (i8*)* @task, i8* null)
      ret void
    }
    !0 = !{!1}
    !1 = !{i64 1, i64 -1, i1 true}";

#[test]
fn metadata_describes_callbacks() {
    let module = parse(BROKERS);
    let func = |name| module.find_function(name).unwrap();
    let calls = CallGraph::new(&module);
    let &[site] = calls.callers(func("region")) else { panic!("expected one caller") };
    assert!(site.is_callback());
    let callees: Vec<Func> =
        calls.calls_at(func("main"), site.inst).iter().map(|site| site.callee).collect();
    assert_eq!(callees, [func("fork"), func("region")]);
    let arguments = [0, 1, 2, 3].map(|parameter| calls.argument(&module, site, parameter));
    assert_eq!(arguments, [None, Some(2), None, None]);
    let receivers = [0, 1, 2, 3].map(|it| calls.receivers(&module, site, it).collect::<Vec<_>>());
    assert_eq!(receivers, [vec![], vec![], vec![1], vec![]]);
    assert!(!calls.has_unknown_callers(func("region")));
    assert!(calls.has_unknown_callers(func("task")));
}

#[test]
fn a_client_can_name_more_brokers() {
    let module = parse(BROKERS);
    let func = |name| module.find_function(name).unwrap();
    let with_argument = |argument| {
        CallGraph::with_brokers(&module, &|broker, _| {
            (broker == func("spawn")).then(|| Callback::new(0, vec![Some(argument)], false))
        })
    };
    let calls = with_argument(1);
    assert_eq!(calls.argument(&module, calls.callers(func("task"))[0], 0), Some(1));
    assert!(!calls.has_unknown_callers(func("task")));
    assert!(with_argument(0).has_unknown_callers(func("task")), "it is handed its own address");
}

#[test]
fn globals_are_found_inside_constants() {
    let module = parse(
        "@a = global i8 0
        @b = global ptr @a
        @c = global { [1 x ptr], i8 } { [1 x ptr] [ptr getelementptr (i8, ptr @b, i64 1)], i8 0 }",
    );
    let attributor_ir::GlobalKind::Variable(variable) =
        &module.global(module.find_global("c").unwrap()).kind
    else {
        panic!("expected a variable")
    };
    let mut found = Vec::new();
    module.visit_globals(variable.initializer.unwrap(), &mut |global| found.push(global));
    assert_eq!(found, [module.find_global("b").unwrap()]);
}
