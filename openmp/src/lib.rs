//! A call simplifier that tracks a runtime's hidden state, with an OpenMP plugin.
//!
//! A [`Registry`] holds plugins, which describe a runtime. A [`Tracker`] makes value analysis follow
//! their state, and then rewrites the getters and setters; its page has a whole example. OpenMP's
//! control variables are the plugin [`icv_states`], and a [`model`] file is another.
//!
//! ```
//! use attributor_ir::Module;
//! use attributor_openmp::{IcvSemantics, Registry, icv_states};
//!
//! let module = Module::parse("declare i32 @omp_get_max_threads()")?;
//! let states = icv_states(&module, IcvSemantics::Runtime);
//! let mut registry = Registry::default();
//! states.iter().for_each(|state| registry.add_state(&**state));
//!
//! let descriptions = registry.describe(&module);
//! let followed: Vec<&str> = descriptions.states().map(|(_, name)| name).collect();
//! assert_eq!(followed, ["nthreads"]);
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod divisor_hints;
mod domains;
mod engine;
mod getter_attributes;
mod icv;
mod lost_setters;
pub mod model;
mod opt_in;
mod region_anchors;
mod regions;

pub use divisor_hints::{DivisorHint, apply_divisor_hints, may_hint_divisors};
pub use domains::{Domain, Domains, fold_thread_numbers};
pub use engine::{Descriptions, Registry, Rewrites, Tracker};
pub use getter_attributes::{Linking, annotate_getters};
pub use icv::{IcvSemantics, icv_states, initial_values, report_initial_values};
pub use lost_setters::report_lost_setters;
pub use opt_in::report_opt_ins;
pub use region_anchors::anchor_regions;
pub use regions::delete_regions;
