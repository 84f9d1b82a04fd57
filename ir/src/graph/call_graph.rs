//! Who calls whom, directly or through a broker.

use std::ops::Range;

use super::components::Components;
use super::{Digest, Lists, NONE, PlainCallee};
use crate::{Body, Call, Callback, Const, ConstKind, Func, Inst, Module, Value};

/// A call of a known function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    /// The function that holds the call.
    pub caller: Func,
    /// The call. For a callback, it is the call of the broker.
    pub inst: Inst,
    /// The function that runs.
    pub callee: Func,
    /// An index into `CallGraph::callbacks`, or `NONE`.
    callback: u32,
}

impl CallSite {
    /// Whether a broker makes the call: any number of times, and perhaps on other threads.
    #[inline]
    pub fn is_callback(self) -> bool {
        self.callback != NONE
    }
}

/// The direct calls and callbacks of a module. An edit of any body makes it stale.
#[derive(Clone, Debug)]
pub struct CallGraph {
    calls: Lists<CallSite>,
    callers: Lists<CallSite>,
    callbacks: Vec<Callback>,
    has_unknown_callers: Vec<bool>,
    is_address_taken: Vec<bool>,
    components: Vec<u32>,
    is_recursive: Vec<bool>,
    bottom_up: Vec<Func>,
}

impl CallGraph {
    /// Builds the graph, with the callbacks that `!callback` metadata describes.
    pub fn new(module: &Module) -> Self {
        Self::with_brokers(module, &|_, _| None)
    }

    /// Builds the graph with more brokers.
    ///
    /// `brokers` is given the callee and the parts of each direct call that passes a function. Its
    /// answer replaces the callee's metadata.
    pub fn with_brokers(
        module: &Module,
        brokers: &dyn Fn(Func, &Call<'_>) -> Option<Callback>,
    ) -> Self {
        let count = module.function_count();
        let mut scan = Scan {
            module,
            brokers,
            sites: Vec::new(),
            callbacks: Vec::new(),
            declared: vec![None; count],
            escapes: vec![false; module.constants.values.len()],
        };
        module.digest_all();
        for (func, body) in module.bodies() {
            scan.body(func, body);
        }
        let is_address_taken = scan.find_taken_addresses();
        let has_unknown_callers = (0..count as u32).map(Func).map(|func| {
            is_address_taken[func.index()]
                || module.is_visible_outside(module.function(func).global)
                || module.changes_later(func)
        });
        let has_unknown_callers = has_unknown_callers.collect();
        let Scan { mut sites, callbacks, .. } = scan;

        let calls = Lists::new(count, &sites);
        for (key, site) in &mut sites {
            *key = site.callee.0;
        }
        let callers = Lists::new(count, &sites);
        let Components { numbers, order } = Components::new(count, 0..count as u32, |func| {
            calls.get(func as usize).iter().map(|site| site.callee.0)
        });
        let mut is_recursive = vec![false; count];
        for (_, site) in &sites {
            is_recursive[site.caller.index()] |=
                numbers[site.caller.index()] == numbers[site.callee.index()];
        }
        let bottom_up =
            order.into_iter().map(Func).filter(|&func| !module.symbol_of(func).deleted).collect();
        Self {
            calls,
            callers,
            callbacks,
            has_unknown_callers,
            is_address_taken,
            components: numbers,
            is_recursive,
            bottom_up,
        }
    }

    /// The calls that `func` makes, by instruction. Debug intrinsics are left out.
    #[inline]
    pub fn calls(&self, func: Func) -> &[CallSite] {
        self.calls.get(func.index())
    }

    /// The known calls of `func`, by caller and instruction.
    #[inline]
    pub fn callers(&self, func: Func) -> &[CallSite] {
        self.callers.get(func.index())
    }

    /// The calls that one instruction makes: the direct one, then its callbacks.
    pub fn calls_at(&self, func: Func, inst: Inst) -> &[CallSite] {
        let calls = self.calls(func);
        let rest = &calls[calls.partition_point(|site| site.inst < inst)..];
        &rest[..rest.iter().take_while(|site| site.inst == inst).count()]
    }

    /// How the broker makes the call, if `site` is a callback.
    #[inline]
    pub fn callback(&self, site: CallSite) -> Option<&Callback> {
        self.callbacks.get(site.callback as usize)
    }

    /// The index of the instruction's argument that the callee receives as `parameter`.
    ///
    /// It is `None` if the broker supplies the value, or if the types differ.
    #[inline]
    pub fn argument(&self, module: &Module, site: CallSite, parameter: usize) -> Option<usize> {
        let expected = module.function(site.callee).parameters.get(parameter)?.ty;
        // A direct call has the callee's own signature.
        let Some(callback) = self.callback(site) else { return Some(parameter) };
        let call = module.function(site.caller).body()?.call(site.inst)?;
        let index: usize =
            callback.argument_for(parameter, module.function(module.callee(&call)?))?;
        (module.value_type(site.caller, *call.arguments.get(index)?) == expected).then_some(index)
    }

    /// The parameters for which [`CallGraph::argument`] answers `argument`, in order.
    pub fn receivers(
        &self,
        module: &Module,
        site: CallSite,
        argument: usize,
    ) -> impl Iterator<Item = usize> {
        let (listed, unlisted): (usize, Option<usize>) = match self.callback(site) {
            Some(callback) => {
                let broker = module.function(self.calls_at(site.caller, site.inst)[0].callee);
                let listed: usize = callback.arguments.len();
                (listed, argument.checked_sub(broker.parameters.len()).map(|extra| listed + extra))
            }
            None => (0, Some(argument)),
        };
        let candidates = (0..listed).chain(unlisted);
        candidates.filter(move |&it| self.argument(module, site, it) == Some(argument))
    }

    /// Each known call of `func`, with the value that it passes as `parameter`. Calls for which
    /// [`CallGraph::argument`] has no answer are left out.
    pub fn passed_as(
        &self,
        module: &Module,
        func: Func,
        parameter: usize,
    ) -> impl Iterator<Item = (CallSite, Value)> {
        self.callers(func).iter().filter_map(move |&site| {
            let index = self.argument(module, site, parameter)?;
            Some((site, module.function(site.caller).body()?.operands(site.inst)[index]))
        })
    }

    /// The [callers](Self::callers) of `func` that call it themselves, and not through a broker.
    pub fn direct_callers(&self, func: Func) -> impl Iterator<Item = &CallSite> {
        self.callers(func).iter().filter(|site| !site.is_callback())
    }

    /// The [calls](Self::calls) in `func`, without the callbacks of brokers.
    pub fn direct_calls(&self, func: Func) -> impl Iterator<Item = &CallSite> {
        self.calls(func).iter().filter(|site| !site.is_callback())
    }

    /// Whether `func` may be called from anywhere but [`CallGraph::callers`].
    #[inline]
    pub fn has_unknown_callers(&self, func: Func) -> bool {
        self.has_unknown_callers[func.index()]
    }

    /// Whether the module uses `func` other than by calling it or handing it to a broker.
    pub fn is_address_taken(&self, func: Func) -> bool {
        self.is_address_taken[func.index()]
    }

    /// The number of the strongly connected component of `func`. No callee has a higher one.
    #[inline]
    pub fn scc(&self, func: Func) -> u32 {
        self.components[func.index()]
    }

    /// Whether known calls lead from `func` back to it. Unknown ones may do so too.
    #[inline]
    pub fn is_recursive(&self, func: Func) -> bool {
        self.is_recursive[func.index()]
    }

    /// Every function, declarations included, by rising [`CallGraph::scc`].
    pub fn bottom_up(&self) -> &[Func] {
        &self.bottom_up
    }
}

/// Sorts the uses of functions into calls and escapes.
struct Scan<'a> {
    module: &'a Module,
    brokers: &'a dyn Fn(Func, &Call<'_>) -> Option<Callback>,
    /// Each with the index of its caller.
    sites: Vec<(u32, CallSite)>,
    callbacks: Vec<Callback>,
    /// For each broker met so far, the entries of `callbacks` that its metadata gave.
    declared: Vec<Option<Range<usize>>>,
    /// For each constant, whether it is used other than by being called.
    escapes: Vec<bool>,
}

impl Scan<'_> {
    fn body(&mut self, caller: Func, body: &Body) {
        let digest: &Digest = self.module.digest(body);
        digest.references.iter().for_each(|constant| self.escapes[constant.index()] = true);
        for (&inst, &plain) in digest.calls.iter().zip(&digest.plain_callees) {
            if let Some(PlainCallee { address, signature, convention }) = plain {
                match self.module.function_called(address, signature, convention) {
                    Some(callee) => self
                        .sites
                        .push((caller.0, CallSite { caller, inst, callee, callback: NONE })),
                    None => self.escapes[address.index()] = true,
                }
                continue;
            }
            let direct = body.call(inst).and_then(|call| Some((self.module.callee(&call)?, call)));
            match direct {
                Some((callee, call)) => {
                    self.direct_call(
                        body,
                        CallSite { caller, inst, callee, callback: NONE },
                        &call,
                    );
                }
                None => body.operands(inst).iter().for_each(|&value| self.escape(body, value)),
            }
        }
    }

    fn direct_call(&mut self, body: &Body, site: CallSite, call: &Call<'_>) {
        self.sites.push((site.caller.0, site));
        let broker = self.module.function(site.callee);
        let mut callbacks = None;
        for (index, &argument) in call.arguments.iter().enumerate() {
            let mut is_only_called = false;
            if let Some(callee) = self.function_at(argument) {
                let found = callbacks.get_or_insert_with(|| self.callbacks_of(site.callee, call));
                for callback in found.clone() {
                    if self.callbacks[callback].callee as usize == index {
                        let callback = callback as u32;
                        self.sites.push((site.caller.0, CallSite { callee, callback, ..site }));
                        is_only_called = true;
                    }
                }
                is_only_called &= !self.callbacks[found.clone()]
                    .iter()
                    .any(|callback| callback.forwards(index, broker));
            }
            if !is_only_called {
                self.escape(body, argument);
            }
        }
        call.bundle_operands.iter().for_each(|&value| self.escape(body, value));
    }

    fn function_at(&self, value: Value) -> Option<Func> {
        let Value::Const(constant) = value else { return None };
        self.module.as_function(self.module.addressed_global(constant)?)
    }

    fn callbacks_of(&mut self, broker: Func, call: &Call<'_>) -> Range<usize> {
        let start = self.callbacks.len();
        if let Some(callback) = (self.brokers)(broker, call) {
            self.callbacks.push(callback);
            return start..start + 1;
        }
        let declared = self.declared[broker.index()].get_or_insert_with(|| {
            self.callbacks.extend(Callback::declared_by(self.module, broker));
            start..self.callbacks.len()
        });
        declared.clone()
    }

    #[inline]
    fn escape(&mut self, body: &Body, value: Value) {
        body.visit_constants_in(value, &mut |constant| self.escapes[constant.index()] = true);
    }

    fn find_taken_addresses(&mut self) -> Vec<bool> {
        let module = self.module;
        for constant in module.globals().flat_map(|global| module.header_constants(global)) {
            self.escapes[constant.index()] = true;
        }
        let mut is_taken = vec![false; module.function_count()];
        // Parts have lower ids than the whole, so one pass downwards reaches them all.
        for index in (0..self.escapes.len()).rev() {
            let kind = &module.constant(Const(index as u32)).kind;
            if !self.escapes[index] || matches!(kind, ConstKind::BlockAddress(..)) {
                continue;
            }
            for part in kind.parts() {
                self.escapes[part.index()] = true;
            }
            if let Some(func) = kind.named_global().and_then(|global| module.as_function(global)) {
                is_taken[func.index()] = true;
            }
        }
        is_taken
    }
}
