//! Which of several daemons judges a route. Each works it out alone, from names.

use std::fmt;

use sha2::{Digest, Sha256};

use super::RouteProfile;

/// Ten times what a million routes need.
const MAX_SHARDS: u32 = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Shard {
    /// From 0.
    pub index: u32,
    pub count: u32,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    /// `1/3`, or with a StatefulSet's pod for the index, `separatrix-1/3`. The pod `separatrix-4` is a replica of it.
    fn try_from(text: String) -> Result<Self, String> {
        let parse = || {
            let (index, count) = text.trim().split_once('/')?;
            let count = count.parse().ok()?;
            let index = match index.rsplit_once('-').filter(|(name, _)| !name.is_empty()) {
                Some((_, ordinal)) => ordinal.parse::<u32>().ok()?.checked_rem(count)?,
                None => index.parse().ok()?,
            };
            Some(Self { index, count })
        };
        parse().filter(|shard| shard.index < shard.count && shard.count <= MAX_SHARDS).ok_or_else(|| {
            format!(
                "expected I/N with I from 0 to N-1, as in 0/3, 1/3 and 2/3, and N up to {MAX_SHARDS}; found {text:?}"
            )
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// The value of the `shard` label, which a daemon that is alone does without.
    pub fn label(self) -> Option<String> {
        (!self.is_whole()).then(|| self.index.to_string())
    }

    /// A pool's figures need all its members, and a mesh's graph all its calls. One route may be both, so the two go
    /// to their scope's shard. Any other goes by its name, whatever its gateway.
    pub fn owns(self, profile: &RouteProfile) -> bool {
        let is_joined = profile.settings.pool.is_some() || profile.is_mesh_call;
        self.owns_name(if is_joined { &profile.id.scope } else { &profile.id.route })
    }

    pub fn owns_name(self, name: &str) -> bool {
        self.is_whole() || self.owner_of(name) == self.index
    }

    /// Lamping and Veach's jump hash: one more shard takes its share from the others, and nothing else moves.
    /// Daemons of different versions must agree, so none of this may change.
    pub fn owner_of(self, name: &str) -> u32 {
        let mut key = Sha256::digest(name).iter().take(8).fold(0, |key, &byte| key << 8 | u64::from(byte));
        let (mut owner, mut next) = (0, 0);
        while next < u64::from(self.count) {
            owner = next;
            key = key.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(1);
            next = ((owner + 1) << 31) / ((key >> 33) + 1);
        }
        owner as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(name: &str, count: u32) -> u32 {
        let owners: Vec<u32> = (0..count).filter(|&index| Shard { index, count }.owns_name(name)).collect();
        assert_eq!(owners.len(), 1);
        owners[0]
    }

    #[test]
    fn names_are_spread_evenly_and_move_only_to_a_new_shard() {
        let mut sizes = [0; 4];
        for name in (0..4000).map(|number| format!("shop/app-{number}")) {
            let (before, after) = (owner(&name, 3), owner(&name, 4));
            assert!(after == before || after == 3);
            sizes[after as usize] += 1;
        }
        assert!(sizes.iter().all(|size| (900..1100).contains(size)), "{sizes:?}");
    }

    #[test]
    fn owners_never_change() {
        assert_eq!(["", "shop/cart", "注文"].map(|name| owner(name, 100)), [22, 40, 54]);
    }

    #[test]
    fn the_index_may_be_a_pods_name() {
        let parse = |text: &str| Shard::try_from(text.to_owned()).ok().map(|shard| shard.to_string());
        assert_eq!(["my-separatrix-2/3", "separatrix-5/3"].map(|text| parse(text).unwrap()), ["2/3"; 2]);
        assert_eq!(["3/3", "-1/3", "1", "0/0", "pod/3"].map(parse), [None, None, None, None, None]);
    }
}
