//! What value analysis and the attributes say for `attributor facts`.

use attributor_core::{Claims, Position, Subject};
use attributor_ir::{AttrFlags, MemoryEffects, Name, Operand, Value};

use crate::{Analysis, Effects};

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

impl Effects<'_> {
    /// Adds the attributes that hold at `position` to `claims`. A range has a field of its own.
    pub(crate) fn add_claims(&self, position: Position, claims: &mut Claims) {
        let is_function = matches!(position, Position::Function(_));
        if !is_function && !self.analysis.is_live(position) {
            return;
        }
        let flags = self.attributes(position) - AttrFlags::RANGE;
        claims.attributes.extend(flags.keywords().map(str::to_owned));
        if self.analysis.is_non_null(position) && !flags.contains(AttrFlags::NON_NULL) {
            claims.attributes.push("nonnull".to_owned());
        }
        if let Position::Function(func) = position {
            claims.attributes.extend(spell(self.function(func).memory()));
        }
    }
}

/// `memory(...)`, unless it says nothing.
fn spell(effects: MemoryEffects) -> Option<String> {
    let access = |location: MemoryEffects| match (
        effects.intersects(location & MemoryEffects::READ),
        effects.intersects(location & MemoryEffects::WRITE),
    ) {
        (true, true) => "readwrite",
        (true, false) => "read",
        (false, true) => "write",
        (false, false) => "none",
    };
    let usual = access(MemoryEffects::OTHER);
    let mut text = format!("memory({usual}");
    for (name, location) in
        [("argmem", MemoryEffects::ARGUMENT), ("inaccessiblemem", MemoryEffects::INACCESSIBLE)]
    {
        if access(location) != usual {
            text += &format!(", {name}: {}", access(location));
        }
    }
    (!effects.is_all()).then(|| text + ")")
}
