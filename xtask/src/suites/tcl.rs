//! The directives `{ dg-NAME ARGUMENT... }` in a test's comments, which are lists in Tcl's syntax.

/// The words of each directive in `source`. The first is its name.
pub(super) fn directives(source: &str) -> impl Iterator<Item = Vec<&str>> {
    source.lines().filter_map(|line| {
        let before = line[..line.find("dg-")?].trim_end().strip_suffix('{')?;
        let (directive, _) = first_word(&line[before.len()..])?;
        Some(words(directive))
    })
}

/// The items of a list, each without the braces or quotes round it.
pub(super) fn words(mut list: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some((word, rest)) = first_word(list) {
        words.push(word);
        list = rest;
    }
    words
}

fn first_word(list: &str) -> Option<(&str, &str)> {
    let list = list.trim_start();
    let mut depth = 0;
    let mut is_escaped = false;
    let end = match list.chars().next()? {
        '{' => list.find(|character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        })?,
        '"' => {
            1 + list[1..].find(|character| {
                let closes = character == '"' && !is_escaped;
                is_escaped = character == '\\' && !is_escaped;
                closes
            })?
        }
        _ => return Some(list.split_once(char::is_whitespace).unwrap_or((list, ""))),
    };
    Some((&list[1..end], &list[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_nest_and_quotes_group() {
        let source = "/* { dg-options \"-a \\\"b\" { target { x && y } } } */\n// {dg-do run}\n\
            // no dg-do here\n// { dg-do unclosed\n";
        let found: Vec<_> = directives(source).collect();
        assert_eq!(
            found,
            [vec!["dg-options", "-a \\\"b", " target { x && y } "], vec!["dg-do", "run"]]
        );
    }
}
