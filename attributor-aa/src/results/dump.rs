//! The value graph of a function as text, with the fact of each node.

use attributor_core::Position;
use attributor_ir::{Block, Func, InstFlags, Module, Name, Type, Value};
use cranelift_entity::SecondaryMap;

use super::{Analysis, FunctionFacts};
use crate::graph::{CallNode, Exit, Exits, Node, Op, Slot};
use crate::pointers::Object;

/// The column in which comments start, where the line leaves room.
const COMMENT_COLUMN: usize = 48;

impl Analysis<'_> {
    /// The value graph of `func` with the solved fact of each node, for people. The format may change
    /// in any release. `None` for a function without a body.
    ///
    /// Each line is a node. Its comment has the IR values that it stands for, and then its fact.
    /// A constant stands where it is used, and `?` is a value that is not followed.
    ///
    /// ```
    /// use attributor_aa::{Analysis, Options};
    /// use attributor_core::{Arena, Program};
    /// use attributor_ir::Module;
    ///
    /// let module = Module::parse("define i8 @f(i8 %x) { %r = urem i8 %x, 100  ret i8 %r }")?;
    /// let arena = Arena::default();
    /// let program = Program::new(&module, &arena);
    /// let analysis = Analysis::new(&program, &Options::default());
    /// let text = analysis.display_graph(module.find_function("f").unwrap()).unwrap();
    /// assert!(text.contains("i8 = urem v1, 100") && text.contains("; %r: [0, 100)"));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn display_graph(&self, func: Func) -> Option<String> {
        self.module().function(func).body()?;
        let title = format!("graph @{}", self.module().function_name(func).escape_debug());
        Some(match self.function(func) {
            Some(facts) => Dump::new(facts).write(&title),
            None if self.is_live(Position::Function(func)) => {
                line(&title, "not solved within the budget")
            }
            None => line(&title, "dead"),
        })
    }
}

fn line(code: &str, comment: &str) -> String {
    if comment.is_empty() {
        return format!("{code}\n");
    }
    format!("{code:<width$} ; {comment}\n", width = COMMENT_COLUMN - 1)
}

struct Dump<'r> {
    facts: FunctionFacts<'r>,
    module: &'r Module,
    /// The results in the IR that each node stands for. A load has the node of what was stored.
    ir_names: SecondaryMap<Node, Vec<Name>>,
}

impl<'r> Dump<'r> {
    fn new(facts: FunctionFacts<'r>) -> Self {
        let mut ir_names: SecondaryMap<Node, Vec<Name>> = SecondaryMap::new();
        for inst in facts.body.insts() {
            ir_names[facts.node(Value::Inst(inst))].extend(facts.body.inst(inst).name);
        }
        Self { facts, module: facts.analysis.module(), ir_names }
    }

    fn write(&self, title: &str) -> String {
        let graph = self.facts.graph;
        let mut text = line(title, &self.summary());
        for node in graph.all_nodes().filter(|&node| node != Node::UNKNOWN) {
            let data = graph.node(node);
            if graph.block_start(data.block) == node {
                let comment = if self.facts.is_block_live(data.block) { "" } else { "dead" };
                text += &line(&format!("{}:", self.block_name(data.block)), comment);
            }
            if matches!(data.op, Op::Constant(_)) && self.ir_names[node].is_empty() {
                continue;
            }
            let mut code = String::from("  ");
            if data.ty != Type::VOID {
                code += &format!("v{}: {} = ", node.0, self.module.display_type(data.ty));
            }
            code += &self.operation(node);
            if graph.block_end(data.block) == node {
                code += &self.successors(node);
            }
            text += &line(&code, &self.comment(node));
        }
        text
    }

    /// How the function can exit, and with which outputs.
    fn summary(&self) -> String {
        let FunctionFacts { analysis, func, graph, instance, .. } = self.facts;
        let is_void = self.module.function(func).result_type == Type::VOID;
        let mut parts: Vec<String> = Vec::new();
        for (exit, verb) in [(Exit::Return, "returns"), (Exit::Unwind, "unwinds")] {
            if !instance.summary.at(exit).reached {
                continue;
            }
            let slots = graph.layout.outputs(exit).filter(|&slot| slot != Slot::Result || !is_void);
            let outputs = slots.map(|slot| {
                let fact =
                    &analysis.results.pool[instance.summary.output(graph.layout, exit, slot)];
                self.labelled(func, slot, fact.display(self.module))
            });
            parts.push(with_list(verb, outputs));
        }
        if !self.facts.may_return() {
            parts.insert(0, "never returns".to_owned());
        }
        parts.join("; ")
    }

    fn operation(&self, node: Node) -> String {
        let FunctionFacts { analysis, func, graph, .. } = self.facts;
        let operands = graph.operands(node);
        let name: String = match graph.node(node).op {
            Op::Constant(_) => return format!("constant {}", self.operand(node)),
            Op::Parameter(position) => {
                let slot = graph.layout.input_at(position).expect("a parameter is an input");
                return format!("input {}", self.slot_name(func, slot));
            }
            Op::Phi => return self.phi(node),
            Op::Call(index) => return self.call(node, &graph.calls[index as usize]),
            Op::Return => return self.leaving("return", Exit::Return, operands),
            Op::Unwind => return self.leaving("unwind", Exit::Unwind, operands),
            Op::Output(exit, slot) => {
                let callee = graph.call_after(node).1.follows.expect("an output has a callee");
                let when = if exit == Exit::Return { "return" } else { "unwind" };
                format!("output {} on {when}", self.slot_name(callee, slot))
            }
            Op::Refine(predicate) | Op::Arm(predicate) => {
                let [subject, bound] = [0, 1].map(|index| self.operand(operands[index]));
                return format!("pi {subject} {} {bound}", predicate.keyword());
            }
            Op::Restrict(promise) => {
                let promise = analysis.results.pool[promise].display(self.module);
                return format!("restrict {} to {promise}", self.operand(operands[0]));
            }
            Op::Opaque(_) => {
                format!("opaque {}", self.facts.body.inst(graph.node(node).inst).opcode.keyword())
            }
            Op::Binary(op, flags) => with_flags(op.keyword(), flags),
            Op::Compare(predicate, flags) => {
                format!("{} {}", with_flags("icmp", flags), predicate.keyword())
            }
            Op::Cast(op, flags) => with_flags(op.keyword(), flags),
            Op::Float(op) => op.keyword().to_owned(),
            Op::FloatCompare(predicate) => format!("fcmp {}", predicate.keyword()),
            Op::FloatCast(op) => op.keyword().to_owned(),
            Op::Intrinsic(intrinsic) => format!("{intrinsic:?}").to_lowercase(),
            Op::Checked(op, signed) => {
                format!("{}{}.with.overflow", if signed { 's' } else { 'u' }, op.keyword())
            }
            Op::Field(index) => format!("field {index} of"),
            Op::LoadGlobal(global, cell) => format!(
                "load @{} cell {cell}, initially",
                self.name(self.module.global(global).name)
            ),
            Op::StoreGlobal(global, cell) => {
                format!("store @{} cell {cell},", self.name(self.module.global(global).name))
            }
            Op::Select => "select".to_owned(),
            Op::Freeze => "freeze".to_owned(),
            Op::Observe => "observe".to_owned(),
            Op::Offset => "offset".to_owned(),
            Op::Struct => "struct".to_owned(),
            Op::Lookup(_) => "lookup".to_owned(),
            Op::Jump => "jump".to_owned(),
            Op::Branch => "branch".to_owned(),
            Op::Switch => "switch".to_owned(),
            Op::Stop => "stop".to_owned(),
        };
        with_list(&name, operands.iter().map(|&operand| self.operand(operand)))
    }

    fn phi(&self, node: Node) -> String {
        let graph = self.facts.graph;
        let edges = graph.edges.incoming(graph.node(node).block);
        let entries = edges.iter().zip(graph.operands(node)).map(|(&edge, &operand)| {
            let from = graph.edges.data[edge as usize].from;
            format!("[{}, {}]", self.operand(operand), self.block_name(from))
        });
        with_list("phi", entries)
    }

    fn call(&self, node: Node, call: &CallNode) -> String {
        let FunctionFacts { func, body, graph, .. } = self.facts;
        let inst = graph.node(node).inst;
        let kind = if graph.call_node(inst) == Some(node) { "call" } else { "callback" };
        let callee = call.callee().or_else(|| self.module.callee(&body.call(inst)?));
        let name = match callee {
            Some(callee) => format!("@{}", self.module.function_name(callee).escape_debug()),
            None => "?".to_owned(),
        };
        // Without a callee there are only arguments, which need no label.
        let owner = callee.unwrap_or(func);
        let inputs = call.layout.inputs().zip(graph.operands(node));
        let inputs: Vec<String> =
            inputs.map(|(slot, &input)| self.labelled(owner, slot, self.operand(input))).collect();
        format!("{kind} {name}({})", inputs.join(", "))
    }

    fn leaving(&self, verb: &str, exit: Exit, operands: &[Node]) -> String {
        let func = self.facts.func;
        let is_void = self.module.function(func).result_type == Type::VOID;
        let outputs = self.facts.graph.layout.outputs(exit).zip(operands);
        let outputs = outputs.filter(|&(slot, _)| slot != Slot::Result || !is_void);
        with_list(
            verb,
            outputs.map(|(slot, &output)| self.labelled(func, slot, self.operand(output))),
        )
    }

    /// Where the terminator `node` leads.
    fn successors(&self, node: Node) -> String {
        let block = self.facts.graph.node(node).block;
        let successors = self.facts.body.successors(block);
        if successors.is_empty() {
            return String::new();
        }
        let names = successors.iter().enumerate().map(|(index, &target)| {
            let is_news =
                self.facts.instance.is_reached(node) && !self.facts.is_edge_live(block, index);
            self.block_name(target) + if is_news { " (dead)" } else { "" }
        });
        with_list(" ->", names)
    }

    fn comment(&self, node: Node) -> String {
        let names: Vec<String> =
            self.ir_names[node].iter().map(|&name| format!("%{}", self.name(name))).collect();
        let parts = [names.join(" "), self.findings(node).join(", ")];
        let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        parts.join(": ")
    }

    /// What the solver has found about `node`.
    fn findings(&self, node: Node) -> Vec<String> {
        let FunctionFacts { func, graph, instance, .. } = self.facts;
        let data = graph.node(node);
        let mut findings: Vec<String> = Vec::new();
        let is_input = matches!(data.op, Op::Parameter(_));
        let has_fixed_fact = is_input || matches!(data.op, Op::Constant(_));
        if !has_fixed_fact && !instance.is_reached(node) {
            // A dead block says so once, at its top.
            if self.facts.is_block_live(data.block) {
                findings.push("dead".to_owned());
            }
            return findings;
        }
        if data.ty != Type::VOID {
            let fact = self.facts.fact(node);
            findings.push(fact.display(self.module));
            if !is_input && let Some(slot) = fact.equals.and_then(|it| graph.layout.input_at(it)) {
                findings.push(format!("equals {}", self.slot_name(func, slot)));
            }
        }
        if let Op::Call(index) = data.op {
            let state = instance.calls[index as usize];
            if !state.exits.contains(Exits::RETURNS) {
                findings.push("never returns".to_owned());
            }
            if state.exits.contains(Exits::UNWINDS) {
                findings.push("may unwind".to_owned());
            }
            if let Some(context) = state.binding.context() {
                findings.push(format!("from context {}", context.0));
            }
        }
        findings
    }

    fn operand(&self, node: Node) -> String {
        match self.facts.graph.node(node).op {
            Op::Constant(_) if self.facts.fact(node).is_unknown() => "?".to_owned(),
            Op::Constant(_) => self.facts.fact(node).display_values(self.module),
            _ => format!("v{}", node.0),
        }
    }

    /// `text` for a slot of `func`, with the slot's name unless the IR has that slot too.
    fn labelled(&self, func: Func, slot: Slot, text: String) -> String {
        match slot {
            Slot::Argument(_) | Slot::Result => text,
            Slot::Cell(_) | Slot::Variable(_) => format!("{}: {text}", self.slot_name(func, slot)),
        }
    }

    fn slot_name(&self, func: Func, slot: Slot) -> String {
        let results = &self.facts.analysis.results;
        match slot {
            Slot::Argument(index) => self.argument_name(func, index.into()),
            Slot::Cell(index) => {
                let cell = results.cells[func.index()].all()[usize::from(index)];
                let Object::Argument(parameter) = cell.object else {
                    unreachable!("{cell:?} is behind no parameter")
                };
                format!("[{}{:+}]", self.argument_name(func, parameter), cell.offset)
            }
            Slot::Variable(variable) => format!("${}", results.variable_names[variable.index()]),
            Slot::Result => "result".to_owned(),
        }
    }

    fn argument_name(&self, func: Func, index: u32) -> String {
        let name = self.module.function(func).parameters[index as usize].name;
        format!("%{}", self.name(name.unwrap_or(Name::Number(index))))
    }

    fn block_name(&self, block: Block) -> String {
        self.facts.body.block_name(block).map_or_else(|| block.to_string(), |name| self.name(name))
    }

    /// A name may hold any character, and must not break the line.
    fn name(&self, name: Name) -> String {
        self.module.display_name(name).escape_debug().to_string()
    }
}

/// `head`, and then `items` with commas between them.
fn with_list(head: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<String> = items.collect();
    if items.is_empty() { head.to_owned() } else { format!("{head} {}", items.join(", ")) }
}

/// `keyword`, and then the flags of an integer operation.
fn with_flags(keyword: &str, flags: InstFlags) -> String {
    let mut text = keyword.to_owned();
    for (name, _) in flags.iter_names() {
        text += &format!(" {}", name.to_lowercase());
    }
    text
}
