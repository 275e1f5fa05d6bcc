//! An open device, and how its failures are caught.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use super::adapter::{self, MATRIX_FEATURES};
use super::queue::Queue;
use super::{AdapterInfo, GpuError, Profile, Tuning};

/// An open device. Clones share it.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(super) device: wgpu::Device,
    pub(super) queue: Arc<Queue>,
    info: AdapterInfo,
    untuned: Arc<Profile>,
    profile: Arc<Profile>,
    /// The first failure that may have lost work. No later result can be trusted.
    fault: Arc<OnceLock<GpuError>>,
    /// Set once its matrix units have given a right product.
    pub(crate) matrix_units_work: Arc<OnceLock<()>>,
}

impl Gpu {
    /// Opens the best GPU, or else a software driver.
    pub fn best() -> Result<Self, GpuError> {
        Self::open(None)
    }

    /// Opens the adapter with this index in [`adapters`](super::adapters), or with this in its name.
    pub fn open(wanted: Option<&str>) -> Result<Self, GpuError> {
        let (info, adapter) = adapter::choose(wanted)?;
        let matrices = if info.matrix_units.is_some() { MATRIX_FEATURES } else { wgpu::Features::empty() };
        let request = adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: matrices
                | (adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::SHADER_INT64)),
            required_limits: adapter.limits(),
            // SAFETY: the one experimental feature is used only with the sizes that the adapter lists.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request)
            .map_err(|error| GpuError::Driver { device: info.name.clone(), message: error.to_string() })?;

        let fault = Arc::new(OnceLock::new());
        let (first, name) = (fault.clone(), info.name.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            first.get_or_init(|| match error {
                wgpu::Error::OutOfMemory { .. } => GpuError::OutOfMemory { device: name.clone(), fitting_batch: None },
                other => GpuError::Driver { device: name.clone(), message: other.to_string() },
            });
        }));
        let (first, name) = (fault.clone(), info.name.clone());
        device.set_device_lost_callback(move |_, reason| {
            first.get_or_init(|| GpuError::Lost { device: name.clone(), reason });
        });
        let untuned = Arc::new(Profile::of_adapter(&info, &adapter).restricted_to(device.features()));
        let (queue, stored) = (Arc::new(Queue::new(&device, queue)), Tuning::stored(&info));
        let gpu =
            Self { device, queue, info, profile: untuned.clone(), untuned, fault, matrix_units_work: Arc::default() };
        Ok(gpu.with_profile(gpu.untuned.tuned(stored.unwrap_or(gpu.untuned.tuning()))))
    }

    /// The adapter that was opened.
    pub fn info(&self) -> &AdapterInfo {
        &self.info
    }

    /// The profile that the adapter has before [`tune`](crate::bench::tune).
    pub fn untuned_profile(&self) -> &Profile {
        &self.untuned
    }

    /// The profile that plans are made for. It has the adapter's stored [`Tuning`], if there is one.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The same device, running the plans of another profile. Its limits must not exceed the device's.
    pub fn with_profile(&self, profile: Profile) -> Self {
        Self { profile: Arc::new(profile.restricted_to(self.device.features())), ..self.clone() }
    }

    /// Gives up the device at once. All later work on it fails as it would after a driver reset.
    #[cfg(feature = "test-hooks")]
    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub(super) fn check(&self) -> Result<(), GpuError> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    /// Gives up on the device, and returns the first reason to.
    pub(super) fn fail(&self, error: GpuError) -> GpuError {
        self.fault.get_or_init(|| error).clone()
    }

    pub(super) fn lost(&self) -> GpuError {
        self.fail(GpuError::Lost { device: self.info.name.clone(), reason: String::new() })
    }

    /// Runs a wgpu call that reports a lost device by panicking.
    pub(super) fn guarded<T>(&self, call: impl FnOnce() -> T) -> Result<T, GpuError> {
        let result = catch_unwind(AssertUnwindSafe(call)).map_err(|_| self.lost())?;
        self.check().map(|()| result)
    }
}
