//! Usage: `radeon FILE.wgsl...`. Compiles each shader to the machine code of an AMD GPU, and prints a row on it.
//!
//! It needs no such GPU: Mesa's RADV driver compiles for the chip that `RADV_FORCE_FAMILY` names.

use std::error::Error;
use std::ffi::CStr;

use ash::khr::pipeline_executable_properties as executables;
use ash::vk;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A shader as wgpu gives it to a Vulkan driver in a release build.
struct Translated {
    words: Vec<u32>,
    bindings: Vec<vk::DescriptorSetLayoutBinding<'static>>,
}

fn translate(text: &str) -> Outcome<Translated> {
    let module = naga::front::wgsl::parse_str(text)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    let options = spv::Options {
        lang_version: (1, 5),
        force_loop_bounding: false,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        ..Default::default()
    };
    let binding = |(_, global): (_, &naga::GlobalVariable)| {
        let kind = match global.space {
            naga::AddressSpace::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
            _ => vk::DescriptorType::STORAGE_BUFFER,
        };
        let entry = vk::DescriptorSetLayoutBinding::default().binding(global.binding?.binding);
        Some(entry.descriptor_type(kind).descriptor_count(1).stage_flags(vk::ShaderStageFlags::COMPUTE))
    };
    let bindings = module.global_variables.iter().filter_map(binding).collect();
    Ok(Translated { words: spv::write_vec(&module, &info, &options, None)?, bindings })
}

struct Compiled {
    statistics: Vec<(String, u64)>,
    assembly: String,
}

/// Its Vulkan objects last until the process ends.
struct Compiler {
    device: ash::Device,
    executables: executables::Device,
    _loader: ash::Entry,
}

impl Compiler {
    fn open() -> Outcome<Compiler> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = [executables::NAME.as_ptr()];
        let mut feature =
            vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
        let wanted = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        // SAFETY: the descriptions are complete, and the loader outlives what it makes.
        unsafe {
            let loader = ash::Entry::load()?;
            let instance =
                loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let is_amd = |&chip: &_| instance.get_physical_device_properties(chip).vendor_id == 0x1002;
            let chip = instance.enumerate_physical_devices()?.into_iter().find(is_amd).ok_or("RADV is not there")?;
            let device = instance.create_device(chip, &wanted.push_next(&mut feature), None)?;
            Ok(Compiler { executables: executables::Device::new(&instance, &device), device, _loader: loader })
        }
    }

    fn pipeline(&self, shader: &Translated) -> Outcome<vk::Pipeline> {
        let capture = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
            | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        let (device, set) = (&self.device, vk::DescriptorSetLayoutCreateInfo::default().bindings(&shader.bindings));
        // SAFETY: naga has validated the module, and the layout has each of its bindings.
        unsafe {
            let sets = [device.create_descriptor_set_layout(&set, None)?];
            let layout =
                device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None)?;
            let module =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&shader.words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
            let wanted = vk::ComputePipelineCreateInfo::default().stage(stage.module(module).name(c"main"));
            let wanted = [wanted.layout(layout).flags(capture)];
            Ok(device.create_compute_pipelines(vk::PipelineCache::null(), &wanted, None).map_err(|error| error.1)?[0])
        }
    }

    fn compile(&self, shader: &Translated) -> Outcome<Compiled> {
        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(self.pipeline(shader)?);
        let mut text = vec![0u8; 16 << 20];
        // SAFETY: RADV's statistics are all integers, and only the buffer of the assembly is handed over, with its size.
        unsafe {
            let named = |statistic: &vk::PipelineExecutableStatisticKHR<'_>| {
                Ok((statistic.name_as_c_str()?.to_str()?.to_owned(), statistic.value.u64))
            };
            let statistics = self.executables.get_pipeline_executable_statistics(&executable)?;
            let mut forms = self.executables.get_pipeline_executable_internal_representations(&executable)?;
            let form = forms.iter_mut().find(|form| form.name_as_c_str() == Ok(c"Assembly")).ok_or("no assembly")?;
            (form.p_data, form.data_size) = (text.as_mut_ptr().cast(), text.len());
            let fill = self.executables.fp().get_pipeline_executable_internal_representations_khr;
            fill(self.device.handle(), &executable, &mut (forms.len() as u32), forms.as_mut_ptr()).result()?;
            let assembly = CStr::from_bytes_until_nul(&text)?.to_str()?.to_owned();
            Ok(Compiled { statistics: statistics.iter().map(named).collect::<Outcome<_>>()?, assembly })
        }
    }
}

fn count(instructions: &[&str], prefixes: &[&str]) -> usize {
    instructions.iter().filter(|line| prefixes.iter().any(|prefix| line.starts_with(prefix))).count()
}

const WIDE_LOADS: &[&str] = &["buffer_load_dwordx4"];
const ALL_LOADS: &[&str] = &["buffer_load_"];

/// The shortest of the loops that load the most, or all of a shader that has none that loads.
fn hot_loop<'a>(lines: &'a [&'a str]) -> &'a [&'a str] {
    let loop_ending_at = |end: usize| {
        let label = lines[end].split_whitespace().nth(1).filter(|_| lines[end].contains("branch"))?;
        Some(&lines[lines[..end].iter().position(|line| line.strip_suffix(':') == Some(label))?..=end])
    };
    let loops: Vec<_> = (0..lines.len()).filter_map(loop_ending_at).filter(|body| count(body, ALL_LOADS) > 0).collect();
    let holds_another = |body: &&[&str]| {
        loops.iter().any(|other| other.len() < body.len() && body.as_ptr_range().contains(&other.as_ptr()))
    };
    let innermost = loops.iter().copied().filter(|body| !holds_another(body));
    innermost.max_by_key(|body| 3 * count(body, WIDE_LOADS) + count(body, ALL_LOADS)).unwrap_or(lines)
}

fn main() -> Outcome<()> {
    let compiler = Compiler::open()?;
    for path in std::env::args().skip(1) {
        let Compiled { statistics, assembly } = compiler.compile(&translate(&std::fs::read_to_string(&path)?)?)?;
        std::fs::write(std::path::Path::new(&path).with_extension("s"), &assembly)?;
        let statistic = |name: &str| statistics.iter().find(|known| known.0 == name).map_or(0, |known| known.1);
        let lines: Vec<_> = assembly.lines().map(str::trim).collect();
        let body = hot_loop(&lines);
        let cells = [
            statistic("VGPRs") as usize,
            statistic("Scratch size") as usize,
            count(body, WIDE_LOADS),
            count(body, ALL_LOADS) - count(body, WIDE_LOADS),
            count(body, &["v_"]),
            count(body, &["v_fma", "v_mac", "v_mad_f32"]),
        ];
        println!("{} |", cells.map(|cell| format!("| {cell} ")).concat().trim_end());
    }
    Ok(())
}
