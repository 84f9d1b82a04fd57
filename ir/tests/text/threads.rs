//! Large modules, which are read and written on several threads.

use attributor_ir::{AttrFlags, AttrPosition, Module, Patch, Printing};
use rayon::ThreadPoolBuilder;

/// Over 8 MiB, with something of each kind that the writer changes all along it.
fn large_module() -> String {
    let mut text = String::new();
    let filler = "x".repeat(4800);
    for n in 0..600 {
        let (linkage, dead) = (["internal", "", ""][n % 3], ["", "  %2 = add i8 %0, 1\n"][n % 2]);
        text += &format!(
            "; Function Attrs: none\n\
             define {linkage} i8 @f{n}(i8 %0) {{\n{dead}  \
               call void @sink(ptr @v{n}) \"site\"=\"{}\", !note !{n}\n  \
               ret i8 %0\n  \
               uselistorder i8 %0, {{ 1, 0 }}\n\
             }}\n\n\
             ; {filler}{filler}\n",
            n / 50,
        );
    }
    text += "declare void @sink(ptr)\n";
    for n in 0..600 {
        text +=
            &format!("!{n} = !DITemplateValueParameter(name: \"{filler}\", value: ptr @f{n})\n");
    }
    (0..600).map(|n| format!("@v{n} = global i8 0\n")).collect::<String>() + &text
}

fn edited(text: &str, threads: usize) -> Result<[Vec<u8>; 2], String> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| {
        let mut module = Module::parse(text).map_err(|error| error.to_string())?;
        let functions: Vec<_> = module.bodies().map(|(func, _)| func).collect();
        let mut patches: Vec<_> = functions.iter().map(|&func| Patch::new(func)).collect();
        patches.iter_mut().for_each(Patch::remove_dead_code);
        module.apply_all(patches);
        for &func in functions.iter().step_by(5) {
            module.add_attributes(func, AttrPosition::Function, AttrFlags::NO_UNWIND);
        }
        module.private_copy(functions[1]).unwrap();
        assert_eq!(module.delete_dead_functions(&mut |func| func.index() < 600).len(), 200);
        Ok([Printing::Lossless, Printing::Reprint].map(|printing| module.to_bytes(printing)))
    })
}

#[test]
fn the_number_of_threads_changes_no_byte() {
    for text in [large_module(), large_module().replace('\n', "\r\n")] {
        let alone = edited(&text, 1).unwrap();
        Module::parse(alone[0].clone()).unwrap();
        for threads in [2, 3] {
            assert!(edited(&text, threads).unwrap() == alone, "on {threads} threads");
        }
    }
}

#[test]
fn the_first_error_is_the_same_on_any_number_of_threads() {
    let text = large_module().replace("@f500(", "@f7(").replace("!590 = ", "!590 = 1");
    let error = edited(&text, 1).unwrap_err();
    assert!(error.ends_with("`@f7` is defined twice"), "{error}");
    assert_eq!(edited(&text, 3).unwrap_err(), error);
}
