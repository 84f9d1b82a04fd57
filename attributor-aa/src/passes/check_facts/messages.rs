//! The strings that a failed check prints.

use hashbrown::HashMap;

/// What `dprintf` is given, with the function, the line and the claim. Its offset is 0.
const FORMAT: &[u8] = b"attributor: false fact in @%s, line %u: %s\n\0";

/// C strings in one array, each named by its offset.
pub(super) struct Messages {
    bytes: Vec<u8>,
    offsets: HashMap<String, u32>,
}

impl Default for Messages {
    fn default() -> Self {
        Self { bytes: FORMAT.to_vec(), offsets: HashMap::new() }
    }
}

impl Messages {
    pub(super) fn add(&mut self, message: &str) {
        if !self.offsets.contains_key(message) {
            self.offsets.insert(message.to_owned(), self.bytes.len() as u32);
            // Names come from the input, which must not be able to steer the terminal.
            self.bytes.extend(message.escape_debug().to_string().bytes());
            self.bytes.push(0);
        }
    }

    /// The offset of a message that has been added.
    pub(super) fn offset(&self, message: &str) -> u32 {
        self.offsets[message]
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
