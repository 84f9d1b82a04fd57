//! Attributes with their arguments, in terms that do not depend on the dialect.

use crate::{Attribute, Attrs, Context};

impl Context {
    /// The text of the arguments of `keyword` in `attrs`.
    pub(crate) fn keyword_arguments(&self, attrs: Attrs, keyword: &str) -> Option<&[u8]> {
        self.attrs(attrs).members.iter().find_map(|member| match *member {
            Attribute::Keyword { name, arguments } if self.text(name) == keyword.as_bytes() => {
                Some(self.text(arguments?))
            }
            _ => None,
        })
    }

    fn keyword_number(&self, attrs: Attrs, keyword: &str) -> Option<u64> {
        str::from_utf8(self.keyword_arguments(attrs, keyword)?).ok()?.parse().ok()
    }

    /// The bytes of the `align` in `attrs`.
    pub fn stated_alignment(&self, attrs: Attrs) -> Option<u64> {
        self.keyword_number(attrs, "align")
    }
}
