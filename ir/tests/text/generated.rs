//! Round trips over generated and damaged text.

use attributor_ir::{Module, Printing};
use quickcheck::{Arbitrary, Gen};

use crate::{ALL_SYNTAX, TYPED_POINTERS, parse, print};

fn pick<T: Copy>(random: &mut Gen, choices: &[T]) -> T {
    *random.choose(choices).unwrap()
}

/// A quoted name or string with any bytes but zero.
fn quoted(random: &mut Gen) -> String {
    let bytes = Vec::<u8>::arbitrary(random);
    let escapes: String = bytes.iter().map(|byte| format!("\\{:02X}", byte.max(&1))).collect();
    format!("\"{escapes}_\"")
}

/// The tokens of a function that computes with integers of one width in a chain of blocks.
fn function_tokens(random: &mut Gen) -> Vec<String> {
    let ty = format!("i{}", pick(random, &[1, 7, 32, 64, 100, 128, 200]));
    let mut values = vec![format!("%{}", quoted(random))];
    let (name, section) = (quoted(random), quoted(random));
    let mut text =
        format!("define {ty} @{name} ( {ty} {} ) section {section} {{ entry:", values[0]);
    for number in 0..u8::arbitrary(random) % 24 {
        let mut operand = || match bool::arbitrary(random) {
            true => i128::arbitrary(random).to_string(),
            false => random.choose(&values).unwrap().clone(),
        };
        let (left, right) = (operand(), operand());
        let opcode = pick(random, &["add nsw", "lshr exact", "xor", "select", "br"]);
        text += &match opcode {
            "br" => format!(" br label %{number} {number}:"),
            "select" => format!(" %{number} = select i1 true , {ty} {left} , {ty} {right}"),
            _ => format!(" %{number} = {opcode} {ty} {left} , {right}"),
        };
        if opcode != "br" {
            values.push(format!("%{number}"));
        }
    }
    text += &format!(" ret {ty} {} }}", values.last().unwrap());
    text.split(' ').map(String::from).collect()
}

#[test]
fn blanks_and_comments_are_copied_and_do_not_change_the_model() {
    let mut random = Gen::from_size_and_seed(6, 1);
    for _ in 0..300 {
        let tokens = function_tokens(&mut random);
        let blanks = [" ", "\t", "\n", "\r\n", " ; } \" @x\n", " /* ; \n */ "];
        let spaced = |token: &String| format!("{}{token}", pick(&mut random, &blanks));
        let messy = format!("define{}", tokens[1..].iter().map(spaced).collect::<String>());
        let module = parse(&messy);
        assert_eq!(print(&module, Printing::Lossless), messy);
        let reprinted = print(&module, Printing::Reprint);
        assert_eq!(reprinted, print(&parse(&tokens.join(" ")), Printing::Reprint));
        assert_eq!(reprinted, print(&parse(&reprinted), Printing::Reprint));
    }
}

#[test]
fn damaged_text_is_refused_or_reprinted_as_something_readable() {
    let mut random = Gen::from_size_and_seed(100, 2);
    for sample in [ALL_SYNTAX, TYPED_POINTERS] {
        let words: Vec<_> = sample.split(' ').collect();
        for _ in 0..300 {
            let mut damaged = words.clone();
            damaged[usize::arbitrary(&mut random) % words.len()] = pick(&mut random, &words);
            if let Ok(module) = Module::parse(damaged.join(" ")) {
                parse(&print(&module, Printing::Reprint));
            }
        }
    }
}
