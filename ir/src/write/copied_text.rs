//! Prints copied text with its stale names replaced.

use super::printer::Printer;
use crate::Name;
use crate::lex::{Kind, Lexer};

impl Printer<'_> {
    /// Prints text that starts and ends between tokens, with its stale names replaced.
    pub(super) fn copied_text(&mut self, text: &[u8]) {
        if memchr::memchr(b'@', text).is_none() {
            return self.put(text);
        }
        let (mut lexer, mut copied) = (Lexer::new(text, 0), 0);
        // Where the block of the `blockaddress` being passed is, and its new name.
        let mut block = None;
        while lexer.kind() != Kind::End {
            let before = &text[copied..lexer.token.start as usize];
            if lexer.word() == b"blockaddress" {
                block = self.renumbered_block(lexer);
            } else if let Some((_, name)) =
                block.take_if(|(offset, _)| *offset == lexer.token.start)
            {
                self.put(before);
                self.name("%", name);
                copied = lexer.token.end as usize;
            } else if lexer.kind() == Kind::Global
                && let Some(global) = self.module.global_at(lexer)
                && self.module.global(global).deleted
            {
                self.put(before);
                self.global(global);
                copied = lexer.token.end as usize;
            }
            lexer.advance();
        }
        self.put(&text[copied..]);
    }

    fn renumbered_block(&self, lexer: Lexer<'_>) -> Option<(u32, Name)> {
        let (function, block) = lexer.block_address()?;
        let key = (self.module.global_at(function)?, self.module.name_at(block)?);
        Some((block.token.start, Name::Number(*self.plan?.stale_names.blocks.get(&key)?)))
    }
}
