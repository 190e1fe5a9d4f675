//! Finding columns by name.

use std::collections::HashMap;

use super::words::{canonical, name_key};

/// Finds columns by name, in constant time.
pub struct Names([HashMap<String, Vec<usize>>; 2]);

impl Names {
    /// From the strictest to the loosest.
    const KEYS: [fn(&str) -> String; 2] = [canonical, name_key];

    pub fn new(names: &[String]) -> Self {
        Self(Self::KEYS.map(|key| {
            let mut positions = HashMap::<_, Vec<_>>::new();
            for (position, name) in names.iter().enumerate() {
                positions.entry(key(name)).or_default().push(position);
            }
            positions
        }))
    }

    /// The positions of `name`: spelled the same, or else nearly so.
    pub fn find(&self, name: &str) -> &[usize] {
        let found = self.0.iter().zip(Self::KEYS).find_map(|(all, key)| all.get(&key(name)));
        found.map_or(&[], Vec::as_slice)
    }
}

/// A list for a message.
pub fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 40;
    let rest = if names.len() > SHOWN { ",..." } else { "" };
    names[..names.len().min(SHOWN)].join(",") + rest
}
