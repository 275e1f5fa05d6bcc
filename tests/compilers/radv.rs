//! Mesa's driver for AMD GPUs. With `RADV_FORCE_FAMILY` it compiles for a chip that is not there.

use std::error::Error;

use ash::khr::pipeline_executable_properties as executables;
use ash::{ext, khr, vk};
use naga::{AddressSpace, Module};

use crate::shaders::Shader;
use crate::spirv;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Chip {
    /// The Radeon RX 6800 and 6900.
    Navi21,
    /// The Radeon RX 7900.
    Navi31,
}

impl Chip {
    pub fn family(self) -> &'static str {
        match self {
            Self::Navi21 => "navi21",
            Self::Navi31 => "navi31",
        }
    }

    pub fn has_matrix_units(self) -> bool {
        self == Self::Navi31
    }
}

/// What a compiled shader takes of the chip.
pub struct Usage {
    /// Vector registers a thread.
    pub registers: u32,
    /// Registers that did not fit, vector and scalar.
    pub spills: u32,
    /// Bytes of device memory a wave, for spills and indexed arrays.
    pub scratch: u32,
    /// Bytes of workgroup memory.
    pub lds: u32,
    /// The waves that fit one SIMD at once.
    pub waves: u32,
}

pub struct Radv {
    device: ash::Device,
    executables: executables::Device,
    instance: ash::Instance,
    _loader: ash::Entry,
}

impl Radv {
    pub fn open(chip: Chip) -> Self {
        Self::try_open(chip).unwrap_or_else(|error| panic!("found no RADV for {}: {error}", chip.family()))
    }

    pub fn compile(&self, shader: &Shader) -> Usage {
        self.try_compile(&shader.source).unwrap_or_else(|error| panic!("{}: {error:?}", shader.label))
    }

    fn try_open(chip: Chip) -> Result<Self> {
        // SAFETY: the loader outlives the instance, and the instance the device.
        unsafe {
            let loader = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let name = format!("RADV {}", chip.family().to_uppercase());
            let is_chip = |it: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(*it);
                properties.device_name_as_c_str().is_ok_and(|it| it.to_string_lossy().contains(&name))
            };
            let adapter = instance.enumerate_physical_devices()?.into_iter().find(is_chip);
            let device = create_device(&instance, adapter.ok_or("no device has that name")?, chip)?;
            Ok(Self { executables: executables::Device::new(&instance, &device), device, instance, _loader: loader })
        }
    }

    fn try_compile(&self, source: &str) -> Result<Usage> {
        let module = naga::front::wgsl::parse_str(source)?;
        let (device, code) = (&self.device, spirv::translate(&module)?);
        // SAFETY: naga has validated the code, and each object is this call's own.
        unsafe {
            let create_set = |it: &Vec<_>| {
                device.create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(it), None)
            };
            let sets: Vec<_> = bindings(&module).iter().map(create_set).collect::<ash::prelude::VkResult<_>>()?;
            let layout =
                device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None)?;
            let shader = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let wanted = vk::ComputePipelineCreateInfo::default()
                .flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
                .stage(stage.module(shader).name(c"main"))
                .layout(layout);
            let pipeline =
                device.create_compute_pipelines(vk::PipelineCache::null(), &[wanted], None).map_err(|it| it.1)?[0];
            let usage = self.usage(pipeline);

            device.destroy_pipeline(pipeline, None);
            device.destroy_shader_module(shader, None);
            device.destroy_pipeline_layout(layout, None);
            sets.into_iter().for_each(|it| device.destroy_descriptor_set_layout(it, None));
            usage
        }
    }

    fn usage(&self, pipeline: vk::Pipeline) -> Result<Usage> {
        let whole = vk::PipelineInfoKHR::default().pipeline(pipeline);
        let first = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        // SAFETY: the pipeline has one stage, and was made to capture statistics.
        let (wave_size, statistics) = unsafe {
            let wave_size = self.executables.get_pipeline_executable_properties(&whole)?[0].subgroup_size;
            (wave_size, self.executables.get_pipeline_executable_statistics(&first)?)
        };
        let statistic = |name| {
            let found = statistics.iter().find(|it| it.name_as_c_str() == Ok(name));
            let found = found.filter(|it| it.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
            // SAFETY: the format names the union's field.
            found.map(|it| unsafe { it.value.u64 } as u32).ok_or(format!("RADV does not count {name:?}"))
        };
        Ok(Usage {
            registers: statistic(c"VGPRs")?,
            spills: statistic(c"Spilled VGPRs")? + statistic(c"Spilled SGPRs")?,
            scratch: statistic(c"Scratch size")?,
            lds: statistic(c"LDS size")?,
            // On these chips RADV counts a wave of 64 threads as two.
            waves: statistic(c"Subgroups per SIMD")? * 32 / wave_size,
        })
    }
}

impl Drop for Radv {
    fn drop(&mut self) {
        // SAFETY: nothing uses them after this.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

/// Asks for robust buffer access as wgpu does, since it changes the code.
fn create_device(instance: &ash::Instance, adapter: vk::PhysicalDevice, chip: Chip) -> Result<ash::Device> {
    let core = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
    let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default().robust_buffer_access2(true);
    let mut version_1_1 = vk::PhysicalDeviceVulkan11Features::default()
        .storage_buffer16_bit_access(true)
        .uniform_and_storage_buffer16_bit_access(true);
    let mut version_1_2 = vk::PhysicalDeviceVulkan12Features::default().shader_float16(true).vulkan_memory_model(true);
    let mut statistics =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    let mut matrices = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
    let mut extensions = vec![executables::NAME.as_ptr(), ext::robustness2::NAME.as_ptr()];
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let mut wanted = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_features(&core)
        .push_next(&mut robustness)
        .push_next(&mut version_1_1)
        .push_next(&mut version_1_2)
        .push_next(&mut statistics);
    if chip.has_matrix_units() {
        extensions.push(khr::cooperative_matrix::NAME.as_ptr());
        wanted = wanted.push_next(&mut matrices);
    }
    // SAFETY: the adapter is the instance's, and the driver refuses whatever it lacks.
    Ok(unsafe { instance.create_device(adapter, &wanted.enabled_extension_names(&extensions), None) }?)
}

/// The bindings of each group. elbo gives its uniforms dynamic offsets.
fn bindings(module: &Module) -> Vec<Vec<vk::DescriptorSetLayoutBinding<'static>>> {
    let mut groups = Vec::new();
    for (_, variable) in module.global_variables.iter() {
        let Some(place) = variable.binding else { continue };
        let kind = match variable.space {
            AddressSpace::Uniform => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
            AddressSpace::Storage { .. } => vk::DescriptorType::STORAGE_BUFFER,
            other => panic!("a binding in {other:?} is not a buffer"),
        };
        let binding = vk::DescriptorSetLayoutBinding::default().binding(place.binding).descriptor_type(kind);
        groups.resize(groups.len().max(place.group as usize + 1), Vec::new());
        groups[place.group as usize].push(binding.descriptor_count(1).stage_flags(vk::ShaderStageFlags::COMPUTE));
    }
    groups
}
