//! Metadata is parsed when it is asked for.

use attributor_ir::{MetadataItem, MetadataRef};

use crate::{ALL_SYNTAX, function, insts, parse};

#[test]
fn the_members_of_a_tuple() {
    let module = parse(
        r#"@g = global i8 0
           !0 = distinct !{!0, i64 -1, i1 true, !"a\2C}", ptr @g, null, float 1.0, { i8, i8 } { i8 1, i8 2 }}
           !1 = !DIExpression()"#,
    );
    let wanted = vec![
        MetadataItem::Node(MetadataRef::Numbered(0)),
        MetadataItem::Integer { width: 64, value: u64::MAX.into() },
        MetadataItem::Integer { width: 1, value: 1 },
        MetadataItem::String(b"a,}".into()),
        MetadataItem::Global(module.find_global("g").unwrap()),
        MetadataItem::Null,
        MetadataItem::Other,
        MetadataItem::Other,
    ];
    assert_eq!(module.metadata_tuple(MetadataRef::Numbered(0)), Some(wanted));
    assert_eq!(module.metadata_tuple(MetadataRef::Numbered(1)), None);
    assert_eq!(module.metadata_tuple(MetadataRef::Numbered(2)), None);
}

#[test]
fn nodes_written_in_place_can_be_followed() {
    let module = parse("declare !callback !{!{ ; the callee\n !{i8 2}}} void @f()");
    let attachments = &module.symbol_of(function(&module, "f")).attachments;
    let mut node = module.attachment(attachments, "callback").unwrap();
    for _ in 0..2 {
        let [MetadataItem::Node(inner)] = module.metadata_tuple(node).unwrap()[..] else {
            panic!("{node:?} should hold one node");
        };
        node = inner;
    }
    assert_eq!(
        module.metadata_tuple(node).unwrap(),
        [MetadataItem::Integer { width: 8, value: 2 }]
    );
}

#[test]
fn named_metadata_adds_up() {
    let module = parse("!list = !{!7} !list = !{!4000000000} !7 = !{} !4000000000 = !{}");
    assert_eq!(module.named_metadata("list"), [7, 4_000_000_000].map(MetadataRef::Numbered));
    assert_eq!(module.named_metadata("other"), []);
}

#[test]
fn debug_locations() {
    let module = parse(ALL_SYNTAX);
    let func = function(&module, "debug");
    let [record, .., sum, unplaced, _] = insts(&module, func)[..] else { panic!("too short") };
    let found = module.debug_location(func, sum).unwrap();
    assert_eq!((&*found.file, &*found.directory), ("all syntax.c", "/a) ; {"));
    assert_eq!((found.line, found.column), (2, 3));
    assert_eq!(module.debug_location(func, record), Some(found));
    assert_eq!(module.debug_location(func, unplaced), None);
}

#[test]
fn scopes_in_a_cycle_give_no_location() {
    let module = parse(
        "define void @f() { ret void, !dbg !DILocation(line: 1, scope: !0) }
         !0 = distinct !DILexicalBlock(scope: !0)",
    );
    let func = function(&module, "f");
    assert_eq!(module.debug_location(func, insts(&module, func)[0]), None);
}
