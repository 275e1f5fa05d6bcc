//! The part of a profile that `elbo tune` measures, and where it is stored.

use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::{AdapterInfo, Costs, Profile};

/// Names the folder of the stored tunings, in place of the user's data folder.
const FOLDER_VARIABLE: &str = "ELBO_TUNING_DIR";

/// The fields of a [`Profile`] that can be measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Tuning {
    pub units: usize,
    pub most_blocks: usize,
    pub paired_floats: bool,
    pub costs: Costs,
}

impl Tuning {
    pub(crate) const MOST_UNITS: usize = 4096;

    /// The stored tuning of this adapter and driver. A damaged one counts as none: that costs only speed.
    pub fn stored(adapter: &AdapterInfo) -> Option<Self> {
        let bytes = fs::read(Self::path(adapter).ok()?).ok()?;
        serde_json::from_slice(&bytes).ok().filter(Self::is_sensible)
    }

    /// Stores it for [`Gpu::open`](super::Gpu::open) to find, and returns the file.
    pub fn store(&self, adapter: &AdapterInfo) -> io::Result<PathBuf> {
        let path = Self::path(adapter)?;
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, serde_json::to_vec_pretty(self)?).map(|()| path)
    }

    /// Removes the stored tuning, and returns whether there was one.
    pub fn forget(adapter: &AdapterInfo) -> io::Result<bool> {
        match fs::remove_file(Self::path(adapter)?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    /// Whether plans can be made with it, wherever it came from.
    pub(crate) fn is_sensible(&self) -> bool {
        (1..=Self::MOST_UNITS).contains(&self.units)
            && self.most_blocks >= 1
            && self.costs.terms().iter().all(|cost| (0.0..1e15).contains(cost))
    }

    /// A new driver has a new compiler, and so gets a new file.
    fn path(adapter: &AdapterInfo) -> io::Result<PathBuf> {
        let usual = || Some(dirs::data_local_dir()?.join("elbo").join("tuning"));
        let folder = std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from).or_else(usual);
        let folder =
            folder.ok_or_else(|| io::Error::other(format!("there is no home folder; set {FOLDER_VARIABLE}")))?;
        let identity = [&*adapter.name, &adapter.backend, &adapter.driver].join("\n");
        Ok(folder.join(format!("{:016x}.json", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()))))
    }
}

impl Profile {
    /// The fields that can be measured, whether or not they were.
    pub fn tuning(&self) -> Tuning {
        let Self { units, most_blocks, paired_floats, costs, .. } = *self;
        Tuning { units, most_blocks, paired_floats, costs }
    }

    /// This profile, with those fields replaced.
    pub fn tuned(&self, tuning: Tuning) -> Self {
        let Tuning { units, most_blocks, paired_floats, costs } = tuning;
        Self { units, most_blocks, paired_floats, costs, ..self.clone() }
    }
}
