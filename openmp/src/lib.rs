//! A call simplifier that tracks a runtime's hidden state, with an OpenMP plugin.
//!
//! A [`Registry`] holds plugins, which describe a runtime, and makes value analysis follow their
//! state. The [`passes`] then rewrite the getters and setters. OpenMP's control variables are the
//! plugin [`icv_states`], and a [`model`] file is another. Any pass can ask about a state through a
//! [`StateView`].
//!
//! ```
//! use attributor_core::{Journal, Schedule, Settings};
//! use attributor_ir::{Module, Printing};
//! use attributor_openmp::passes::accessors::RewriteAccessors;
//! use attributor_openmp::{IcvSemantics, Registry, icv_states};
//!
//! let mut module = Module::parse(
//!     "declare void @omp_set_num_threads(i32)
//!      declare i32 @omp_get_max_threads()
//!      define i32 @f() {
//!        call void @omp_set_num_threads(i32 4)
//!        %n = call i32 @omp_get_max_threads()
//!        ret i32 %n
//!      }",
//! )?;
//! let mut registry = Registry::default();
//! registry.add_states(icv_states);
//! let mut settings = Settings::default().with(IcvSemantics::Runtime);
//! registry.install(&mut settings);
//!
//! let mut schedule = Schedule::default();
//! schedule.add(RewriteAccessors);
//! schedule.run(&mut module, &settings, &mut Journal::default());
//! assert!(String::from_utf8_lossy(&module.to_bytes(Printing::Lossless)).contains("ret i32 4"));
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod allowance;
mod domains;
mod engine;
mod icv;
pub mod model;
pub mod passes;
pub mod regions;

pub use domains::{Domain, Domains};
pub use engine::{Registry, StateUse, StateView};
pub use icv::{IcvSemantics, icv_states};
