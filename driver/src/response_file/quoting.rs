//! The two ways in which a response file separates and quotes its words.

use std::ffi::{OsStr, OsString};
use std::iter::{Peekable, repeat_n};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quoting {
    /// Either kind of quotes. Unlike a shell's, a backslash escapes any character anywhere.
    Posix,
    /// Double quotes only. Backslashes are special only before one.
    Windows,
}

impl Quoting {
    pub(super) fn split(self, text: &[u8]) -> Vec<OsString> {
        let mut rest = text.iter().copied().peekable();
        let mut words = Vec::new();
        loop {
            while rest.next_if(u8::is_ascii_whitespace).is_some() {}
            if rest.peek().is_none() {
                return words;
            }
            words.push(super::os_string(match self {
                Self::Posix => posix_word(&mut rest),
                Self::Windows => windows_word(&mut rest),
            }));
        }
    }

    /// The text of a response file that stands for `words`.
    pub(crate) fn join(self, words: &[impl AsRef<OsStr>]) -> Vec<u8> {
        let mut text = Vec::new();
        for word in words {
            let mut rest = word.as_ref().as_encoded_bytes();
            text.push(b'"');
            while let [byte, after @ ..] = rest {
                let next_other = || after.iter().find(|&&next| next != b'\\');
                let is_special = match (byte, self) {
                    (b'"', _) | (b'\\', Self::Posix) => true,
                    (b'\\', Self::Windows) => matches!(next_other(), None | Some(b'"')),
                    _ => false,
                };
                if is_special {
                    text.push(b'\\');
                }
                text.push(*byte);
                rest = after;
            }
            text.extend(b"\" ");
        }
        text
    }
}

fn posix_word(rest: &mut impl Iterator<Item = u8>) -> Vec<u8> {
    let (mut word, mut quote) = (Vec::new(), None);
    while let Some(byte) = rest.next() {
        match (byte, quote) {
            (b'\\', _) => word.push(rest.next().unwrap_or(byte)),
            (b'"' | b'\'', None) => quote = Some(byte),
            (_, None) if byte.is_ascii_whitespace() => break,
            (_, Some(opening)) if byte == opening => quote = None,
            _ => word.push(byte),
        }
    }
    word
}

fn windows_word(rest: &mut Peekable<impl Iterator<Item = u8>>) -> Vec<u8> {
    let (mut word, mut is_quoted) = (Vec::new(), false);
    while let Some(byte) = rest.next() {
        match byte {
            b'\\' => {
                let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&b'\\')).count();
                let before_quote = rest.peek() == Some(&b'"');
                word.extend(repeat_n(b'\\', if before_quote { count / 2 } else { count }));
                word.extend(rest.next_if(|_| before_quote && count % 2 == 1));
            }
            b'"' if is_quoted && rest.peek() == Some(&b'"') => word.extend(rest.next()),
            b'"' => is_quoted = !is_quoted,
            _ if byte.is_ascii_whitespace() && !is_quoted => break,
            _ => word.push(byte),
        }
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_style_has_its_quotes_and_escapes() {
        let posix = Quoting::Posix.split(br#" a\ b 'c "d\''e  "" #f "open"#);
        assert_eq!(posix, ["a b", "c \"d'e", "", "#f", "open"]);
        let windows = Quoting::Windows.split(br#"C:\a\\b "c d\\" e\"f 'g "h""i""#);
        assert_eq!(windows, [r"C:\a\\b", r"c d\", "e\"f", "'g", "h\"i"]);
    }

    #[test]
    fn joined_words_are_read_back() {
        let words = ["", "a b", "it's", "\"", "\"\"", r"end\", r#"\\"x\y"#, "two\nlines"];
        for quoting in [Quoting::Posix, Quoting::Windows] {
            assert_eq!(quoting.split(&quoting.join(&words)), words, "{quoting:?}");
        }
    }
}
