//! Any text is refused or read as a model. What is read can drive the optimizer without a panic.

#![no_main]

use attributor_core::Journal;
use attributor_driver::Pipeline;
use attributor_ir::Module;
use attributor_openmp::model::{Model, Models};

/// Calls of functions that the shipped models describe, since the search starts from those.
const CALLER: &str = r#"
target triple = "x86_64-unknown-linux-gnu"
declare i32 @fesetround(i32)
declare i32 @fegetround()
declare i32 @cudaSetDevice(i32)
declare i32 @cudaGetDevice(ptr)
declare i32 @MPI_Comm_rank(i32, ptr)
define i32 @f(i32 %unknown) {
  %out = alloca i32
  call i32 @fesetround(i32 %unknown)
  call i32 @fesetround(i32 1024)
  %mode = call i32 @fegetround()
  call i32 @cudaSetDevice(i32 %mode)
  call i32 @cudaGetDevice(ptr %out)
  call i32 @MPI_Comm_rank(i32 %unknown, ptr %out)
  call i32 @MPI_Comm_rank(i32 %unknown, ptr %out)
  %result = load i32, ptr %out
  ret i32 %result
}
"#;

libfuzzer_sys::fuzz_target!(
    // On one thread, coverage depends on the input alone.
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |text: &str| check(text)
);

fn check(text: &str) {
    let Ok(model) = Model::parse(text) else { return };
    let mut models = Models::default();
    models.add(model).expect("one model contradicts no other");
    let mut pipeline = Pipeline::default();
    models.into_states().into_iter().for_each(|state| pipeline.add_plugin(state));
    let mut module = Module::parse(CALLER.as_bytes().to_vec()).unwrap();
    pipeline.run(&mut module, &mut Journal::default().with_remarks());
}
