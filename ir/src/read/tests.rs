//! Checks that the fast ways of reading give exactly what the plain way gives, ids included.

use std::collections::BTreeMap;

use quickcheck::{Arbitrary, Gen};

use super::{Parser, PointerStyle, pieces};
use crate::Module;

const ALL_SYNTAX: &str = include_str!("../../tests/text/samples/all_syntax.ll");
const TYPED_POINTERS: &str = include_str!("../../tests/text/samples/typed_pointers.ll");
const USUAL: &str = include_str!("../../tests/text/samples/usual.ll");
const SAMPLES: [(&str, PointerStyle); 3] = [
    (ALL_SYNTAX, PointerStyle::Opaque),
    (USUAL, PointerStyle::Opaque),
    (TYPED_POINTERS, PointerStyle::Typed),
];

/// Every table of `module`, with those that are hashed put in order.
fn tables(module: &Module) -> Vec<String> {
    let Module { context, globals, functions, dialect, source, metadata, .. } = module;
    let symbols: Vec<_> = context.symbol_texts().map(String::from_utf8_lossy).collect();
    let nodes: BTreeMap<_, _> = metadata.nodes.iter().filter(|(_, span)| span.end != 0).collect();
    let named: BTreeMap<_, _> = metadata.named.iter().collect();
    let opaque: BTreeMap<_, _> = source.opaque_words.iter().collect();
    vec![
        format!("{symbols:?}"),
        format!("{:?}", context.types.values),
        format!("{:?}", context.constants.values),
        format!("{:?}", (&context.attribute_lists.values, &context.attribute_sets)),
        format!("{globals:?}"),
        format!("{functions:?}"),
        format!("{:?}", (&source.entities, &source.fragile, &source.debug_mentions, opaque)),
        format!("{:?}", (dialect, source.next_attribute_group, metadata.first_new_id)),
        format!("{:?}", (nodes, named)),
    ]
}

fn in_one_piece(text: &str, style: PointerStyle) -> Result<Vec<String>, String> {
    let module = Parser::new(text.as_bytes(), style).module();
    module.map(|module| tables(&module)).map_err(|stop| format!("{stop:?}"))
}

#[track_caller]
fn assert_same_in_pieces(text: &str, style: PointerStyle, cuts: impl Iterator<Item = Vec<u32>>) {
    let wanted = in_one_piece(text, style).ok();
    for cuts in cuts {
        let found = pieces::read(text.as_bytes(), style, &cuts);
        assert_eq!(found.map(|module| tables(&module)), wanted, "cut at {cuts:?}:\n{text}");
    }
}

/// The starts of the lines that are not indented.
fn line_starts(text: &str) -> Vec<u32> {
    let starts = text.match_indices('\n').map(|(end, _)| end + 1);
    let starts = starts.filter(|&start| text[start..].starts_with(|it: char| !it.is_whitespace()));
    starts.map(|start| start as u32).collect()
}

/// Each cut alone, and then all at once.
fn all_cuts(text: &str) -> impl Iterator<Item = Vec<u32>> {
    let starts = line_starts(text);
    starts.clone().into_iter().map(|cut| vec![cut]).chain([starts])
}

/// `text` with a tab in each instruction and node, which keeps the short cuts away.
fn unusual(text: &str) -> String {
    let with_tab = |line: &str| {
        let words = line.trim_start_matches(' ');
        let (indent, first) = (&line[..line.len() - words.len()], words.split(' ').next());
        let is_ours = !indent.is_empty() || line.starts_with('!');
        match first.filter(|first| is_ours && !first.contains('"')) {
            Some(_) => format!("{indent}{}", words.replacen(' ', "\t", 1)),
            None => line.to_owned(),
        }
    };
    text.split_inclusive('\n').map(with_tab).collect()
}

/// `sample` with a word replaced, added or dropped, or with a line break moved.
fn damaged(sample: &str, random: &mut Gen) -> String {
    let mut words: Vec<&str> = sample.split_inclusive([' ', '\n', ',', '(', ')']).collect();
    let other = *random.choose(&words).unwrap();
    let index = usize::arbitrary(random) % words.len();
    match u8::arbitrary(random) % 5 {
        0 => words.insert(index, other),
        1 => words.insert(index, "\n  "),
        2 => words[index] = "",
        _ => words[index] = other,
    }
    words.concat()
}

#[test]
fn short_cuts_give_the_same_model() {
    for (sample, style) in SAMPLES {
        assert_eq!(
            in_one_piece(sample, style).unwrap(),
            in_one_piece(&unusual(sample), style).unwrap()
        );
    }
}

#[test]
fn short_cuts_give_the_same_error() {
    let mut random = Gen::from_size_and_seed(100, 3);
    let without_tabs = |tables: Vec<String>| tables.concat().replace("\\t", " ");
    for (sample, style) in SAMPLES {
        for _ in 0..150 {
            let text = damaged(sample, &mut random);
            let [fast, plain] = [&text, &unusual(&text)].map(|text| in_one_piece(text, style));
            let [fast, plain] = [fast, plain].map(|result| {
                result.map(without_tabs).map_err(|error| error.replace('\u{FFFD}', " "))
            });
            assert_eq!(fast, plain, "{text}");
        }
    }
}

#[test]
fn a_cut_at_any_line_gives_the_same_model() {
    for (sample, style) in SAMPLES {
        assert_same_in_pieces(sample, style, all_cuts(sample));
    }
    let crlf = USUAL.replace('\n', "\r\n");
    assert!(in_one_piece(&crlf, PointerStyle::Opaque).is_ok());
    assert_same_in_pieces(&crlf, PointerStyle::Opaque, all_cuts(&crlf));
}

#[test]
fn damaged_text_is_read_in_pieces_exactly_if_it_is_read_whole() {
    let mut random = Gen::from_size_and_seed(100, 4);
    for (sample, style) in SAMPLES {
        for _ in 0..50 {
            let text = damaged(sample, &mut random);
            let cuts = (2..5).map(|count| pieces::cuts_into(text.as_bytes(), count));
            assert_same_in_pieces(&text, style, cuts);
        }
    }
}

#[test]
fn a_piece_does_not_hide_what_depends_on_the_text_before_it() {
    let readable = [
        "@s = constant [25 x i8] c\"\ndefine void @f() { ret }\"\ndeclare void @g()\n",
        "declare void @f()\n!0 = !{!\"\n!1 = !{}\n\"}\n!1 = !{!0}\n",
        "declare void @f()\n/*\ndefine void @g() { ret void }\n; */\ndeclare void @h()\n",
        "declare void @f()\n%t = type i8\ndeclare void @g(%t)\n",
        "declare void @f()\ntarget datalayout = \"P1\"\ndeclare void @g()\n",
        "declare void @0()\ndeclare void @\"\"()\ndeclare void @2()\n",
        "declare void @f()\ndefine void @g() { frobnicate }\ndeclare void @h()\n",
        "declare void @f() #0\nattributes #0 = { cold }\nattributes #0 = { novel }\n",
        "declare void @f()\n!a = !{!0}\n!a = !{!DIExpression()}\n!0 = !{ptr @f}\n",
    ];
    let refused = [
        "declare void @f()\ndeclare void @f()\n",
        "!0 = !{}\n!0 = !{}\n",
        "!0 = !{}\n!1 = !{!2}\n",
        "declare void @f()\ndeclare void @g() comdat\n",
        "declare void @f()\ndeclare void @g(%t)\n",
        "declare void @f()\ndeclare void @g() prefix ptr addrspace(1) @f\n",
        "@v = global ptr @f\ndeclare void @f() prefix ptr addrspace(1) @f\n",
    ];
    for text in readable.into_iter().chain(refused) {
        let whole = in_one_piece(text, PointerStyle::Opaque);
        assert_eq!(whole.is_ok(), readable.contains(&text), "{text}: {whole:?}");
        assert_same_in_pieces(text, PointerStyle::Opaque, all_cuts(text));
    }
}
