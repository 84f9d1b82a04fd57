//! Properties that are defined through the public API alone.

use attributor_aa::passes::AnnotateProperty;
use attributor_aa::properties::{Align, NonNull, Property, ValueAt, ValueProperty};
use attributor_core::{Arena, Facts, Holds, Journal, Position, Schedule, Settings, Subject};
use attributor_ir::{
    AttrPosition, CastOp, FpClasses, Func, Inst, IrAttribute, Module, Opcode, Type, TypeData,
};

const ALIGN: &str = include_str!("align.ll");

fn schedule<P: ValueProperty>() -> Schedule {
    let mut schedule = Schedule::default();
    schedule.add(AnnotateProperty::<P>::default());
    schedule
}

fn annotate<P: ValueProperty>(module: &mut Module) -> Journal {
    let mut journal = Journal::default().with_remarks();
    schedule::<P>().run(module, &Settings::default(), &mut journal);
    journal
}

/// The alignments of the result and the parameters of `func`, as `align.ll` writes them.
fn alignments(module: &Module, func: Func) -> String {
    let function = module.function(func);
    let parameters = function.parameters.iter().map(|parameter| parameter.attrs);
    let spell = |attrs| module.attrs(attrs).align().map_or("-".into(), |it| format!("align {it}"));
    let all = std::iter::once(function.result_attrs).chain(parameters);
    all.map(spell).collect::<Vec<String>>().join(", ")
}

fn insts(module: &Module, name: &str) -> (Func, Vec<Inst>) {
    let func = module.find_function(name).unwrap();
    (func, module.function(func).body().unwrap().insts().collect())
}

#[test]
fn align_is_written_where_it_holds_and_nowhere_else() {
    let mut module = Module::parse(ALIGN).unwrap();
    annotate::<Align>(&mut module);
    let wanted: Vec<&str> = ALIGN.lines().filter_map(|it| it.strip_prefix("; wanted: ")).collect();
    assert_eq!(wanted.len(), module.bodies().count());
    for ((func, _), wanted) in module.bodies().zip(wanted) {
        assert_eq!(alignments(&module, func), wanted, "in {}", module.function_name(func));
    }
}

#[test]
fn only_a_new_attribute_is_a_rewrite() {
    let mut module = Module::parse(ALIGN).unwrap();
    let first = annotate::<Align>(&mut module);
    assert_eq!(first.remarks()[0].message, "deduced align 8 on argument 0");
    assert_eq!(annotate::<Align>(&mut module).rewrites(), 0);
}

#[test]
fn states_are_read_by_position_and_claimed() {
    let (module, arena) = (Module::parse(ALIGN).unwrap(), Arena::default());
    let facts = Facts::new(&module, &arena, Settings::default());
    let align = Property::<Align>::of(&facts);

    let (sibling, body) = insts(&module, "sibling");
    assert_eq!(align.at(Position::Argument(sibling, 0)), Align(1));
    assert_eq!(align.at_operand(sibling, body[3], 1), Align(16));
    assert_eq!(align.at_operand(sibling, body[5], 0), Align(4));

    let (walks, body) = insts(&module, "walks");
    let next = Position::Floating(walks, body[3]);
    assert_eq!(schedule::<Align>().claims(&facts, Subject::At(next)).attributes, ["align 8"]);

    let (passes_on, body) = insts(&module, "passes_on");
    let argument = Position::CallSiteArgument(passes_on, body[0], 0);
    assert_eq!(align.at(argument), Align(8));
    assert_eq!(Property::<NonNull>::of(&facts).at(argument), Holds(true));
}

/// A property that passes through instructions of its own choice.
struct NotNan;

impl ValueProperty for NotNan {
    type State = Holds;
    const NAME: &'static str = "not-nan";

    fn applies(module: &Module, ty: Type) -> bool {
        matches!(module.ty(ty), TypeData::Float(_))
    }

    fn known(at: &ValueAt<'_>) -> Holds {
        Holds(at.inst().is_some_and(|inst| inst.opcode == Opcode::Cast(CastOp::SiToFp)))
    }

    fn transfer(at: &ValueAt<'_>, operand: &mut dyn FnMut(usize) -> Holds) -> Option<Holds> {
        (at.inst()?.opcode == Opcode::Cast(CastOp::FpExt)).then(|| operand(0))
    }

    fn both(a: &Holds, b: &Holds) -> Holds {
        Holds(a.0 || b.0)
    }

    fn attribute(state: &Holds) -> Option<IrAttribute> {
        state.0.then_some(IrAttribute::NoFpClass(FpClasses::NAN))
    }
}

#[test]
fn a_transfer_carries_a_state_through_an_instruction() {
    let mut module = Module::parse(
        "define double @converts(i32 %x) {
           %narrow = sitofp i32 %x to float
           %wide = fpext float %narrow to double
           ret double %wide
         }
         define double @widens(float %x, float nofpclass(inf) %unused) {
           %wide = fpext float %x to double
           ret double %wide
         }",
    )
    .unwrap();
    annotate::<NotNan>(&mut module);
    let result = |name| module.attributes(insts(&module, name).0, AttrPosition::Result);
    assert_eq!(result("converts"), [IrAttribute::NoFpClass(FpClasses::NAN)]);
    assert_eq!(result("widens"), []);
}
