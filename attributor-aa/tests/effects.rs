//! The queries of `Effects` that no output of the optimizer shows.

use attributor_aa::{Analysis, Effects, Options};
use attributor_core::{Arena, Position, Program};
use attributor_ir::{AttrFlags, Func, Inst, Module};

const REGIONS: &str = "
    declare i32 @getter()
    declare void @terminate()
    declare i32 @personality(...)
    define void @helper() {
      call i32 @getter()
      ret void
    }
    define void @asks() personality ptr @personality {
      invoke void @helper() to label %done unwind label %pad
    pad:
      landingpad { ptr, i32 } catch ptr null
      call void @terminate()
      unreachable
    done:
      ret void
    }
    define void @keeps(ptr %out) {
      %v = call i32 @getter()
      store i32 %v, ptr %out
      ret void
    }
    define void @unrelated() {
      ret void
    }";

const CALLS: &str = "
    define ptr @touch(ptr %p) {
      store i8 0, ptr %p
      ret ptr %p
    }
    define void @caller(ptr %p) {
      call ptr @touch(ptr %p)
      ret void
    }";

fn with_analysis(text: &str, check: impl FnOnce(&Module, &Analysis<'_>)) {
    let module = Module::parse(text).unwrap();
    let arena = Arena::default();
    let program = Program::new(&module, &arena);
    check(&module, &Analysis::new(&program, &Options::default()));
}

#[test]
fn harmless_calls_and_the_pads_behind_them_do_not_count() {
    with_analysis(REGIONS, |module, analysis| {
        let [getter, asks, keeps, unrelated] = ["getter", "asks", "keeps", "unrelated"]
            .map(|name| module.find_function(name).unwrap());
        let is_getter = |func: Func, inst: Inst| {
            let call = module.function(func).body().and_then(|body| body.call(inst));
            call.and_then(|call| module.callee(&call)) == Some(getter)
        };
        assert!(!Effects::new(analysis).function(asks).is_removable());

        let effects = Effects::assuming(analysis, &[asks, keeps], &is_getter);
        assert!(effects.function(asks).is_removable());
        assert!(!effects.function(keeps).is_removable());
        assert!(!effects.function(unrelated).is_removable());
    });
}

#[test]
fn call_sites_have_the_attributes_of_their_callees() {
    with_analysis(CALLS, |module, analysis| {
        let caller = module.find_function("caller").unwrap();
        let call = module.function(caller).body().unwrap().insts().next().unwrap();
        let effects = Effects::new(analysis);
        assert_eq!(
            effects.attributes(Position::CallSite(caller, call)),
            AttrFlags::NO_UNWIND
                | AttrFlags::NO_FREE
                | AttrFlags::NO_SYNC
                | AttrFlags::WILL_RETURN
                | AttrFlags::NO_RECURSE
        );
        assert_eq!(
            effects.attributes(Position::CallSiteArgument(caller, call, 0)),
            AttrFlags::WRITE_ONLY | AttrFlags::RETURNED
        );
    });
}
