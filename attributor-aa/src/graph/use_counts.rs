//! How often each value of a function is used. Debug information is no use.

use attributor_ir::{Body, Opcode, Value};

#[derive(Clone, Copy, Default)]
struct Count {
    /// Up to 255.
    as_value: u8,
    as_address: bool,
}

/// By instruction, then by argument.
#[derive(Default)]
pub(crate) struct UseCounts {
    counts: Box<[Count]>,
    first_argument: usize,
}

impl UseCounts {
    pub(super) fn new(body: &Body, argument_count: usize) -> Self {
        let first_argument = body.inst_count();
        let counts = vec![Count::default(); first_argument + argument_count].into();
        let mut uses = Self { counts, first_argument };
        for inst in body.insts().rev() {
            let address = match body.inst(inst).opcode {
                Opcode::Load => 0,
                Opcode::Store => 1,
                Opcode::GetElementPtr if uses.counts[inst.index()].as_value == 0 => 0,
                _ => usize::MAX,
            };
            for (position, &operand) in body.operands(inst).iter().enumerate() {
                let Some(slot) = uses.slot(operand) else { continue };
                let count = &mut uses.counts[slot];
                count.as_address |= position == address;
                count.as_value = count.as_value.saturating_add((position != address).into());
            }
        }
        uses
    }

    #[inline]
    fn slot(&self, value: Value) -> Option<usize> {
        match value {
            Value::Inst(inst) => Some(inst.index()),
            Value::Arg(index) => Some(self.first_argument + index as usize),
            _ => None,
        }
    }

    /// How often the result of `inst` is used other than as an address, up to 255. Most pointers are
    /// only addresses, and need no node.
    #[inline]
    pub(crate) fn as_value(&self, inst: attributor_ir::Inst) -> u8 {
        self.counts[inst.index()].as_value
    }

    #[inline]
    pub(crate) fn any(&self, value: Value) -> bool {
        let count = self.slot(value).and_then(|slot| self.counts.get(slot));
        count.is_some_and(|count| count.as_value > 0 || count.as_address)
    }
}
