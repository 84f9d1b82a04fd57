//! What value analysis says for `attributor facts`.

use attributor_core::{Claims, Position, Subject};
use attributor_ir::{Name, Operand, Value};

use crate::Analysis;

impl Analysis<'_> {
    /// Adds liveness, constants, sets and ranges to `claims`.
    pub(crate) fn add_claims(&self, subject: Subject, claims: &mut Claims) {
        match subject {
            Subject::Module => {
                let contexts = &self.results.fixpoint.contexts;
                claims.notes.push(format!(
                    "{} call-site contexts; the argument pathway saved {} more",
                    contexts.made, contexts.saved
                ));
            }
            Subject::Block(func, block) => {
                claims.is_dead = match self.function(func) {
                    Some(facts) => !facts.is_block_live(block),
                    None => !self.is_live(Position::Function(func)),
                };
            }
            Subject::Edge(func, block, successor) => {
                claims.is_dead = match self.function(func) {
                    Some(facts) => !facts.is_edge_live(block, successor),
                    None => !self.is_live(Position::Function(func)),
                };
            }
            Subject::At(position) => {
                claims.is_dead = !self.is_live(position);
                match position {
                    Position::Function(func) => claims.pathway = self.argument_pathway(func),
                    _ if claims.is_dead => {}
                    _ => self.add_value_claims(position, claims),
                }
            }
            _ => {}
        }
    }

    fn add_value_claims(&self, position: Position, claims: &mut Claims) {
        let (module, Some(func)) = (self.module(), position.function()) else { return };
        claims.equals = match self.simplified(position) {
            Some(Operand::Value(Value::Arg(index))) => {
                let name = module.function(func).parameters[index as usize].name;
                Some(format!("%{}", module.display_name(name.unwrap_or(Name::Number(index)))))
            }
            Some(Operand::Value(Value::Const(constant))) => Some(module.display_constant(constant)),
            Some(Operand::Null(_)) => Some("null".to_owned()),
            _ => None,
        };
        if let Some(range) = self.range(position).filter(|it| !it.is_full() && !it.is_empty()) {
            claims.range = Some(range.to_string());
            claims.set = self.potential_values(position).map(|set| set.to_string());
            claims.may_be_undef = self.includes_undef(position);
        }
    }
}
