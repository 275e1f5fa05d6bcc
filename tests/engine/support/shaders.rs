//! Checks shaders with naga, for the back ends that cannot run here.

use elbo::plan::{Dispatch, Plan};
use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Validates a dispatch's shader and translates it to MSL and, unless it uses f16, to HLSL.
pub fn translate(plan: &Plan, dispatch: &Dispatch) -> naga::Module {
    let (source, name) = (plan.source(dispatch), dispatch.name());
    // Such plans need matrix units, which DX12 lacks.
    let in_f16 = source.contains("enable f16;");
    let mut capabilities = if in_f16 { Capabilities::all() } else { Capabilities::default() };
    capabilities.set(Capabilities::SHADER_INT64, plan.profile().paired_floats);

    let module = naga::front::wgsl::parse_str(&source).unwrap_or_else(|it| panic!("{}", it.emit_to_string(&source)));
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let info = info.unwrap_or_else(|error| panic!("{name}: {error:?}"));
    let options = msl::Options { lang_version: (2, 3), ..Default::default() };
    let (_, metal) = msl::write_string(&module, &info, &options, &Default::default()).expect(&name);
    assert!(metal.entry_point_names.iter().all(Result::is_ok), "{name}: {:?}", metal.entry_point_names);
    if !in_f16 {
        let (mut text, options, pipeline) = (String::new(), Default::default(), Default::default());
        let direct = hlsl::Writer::new(&mut text, &options, &pipeline).write(&module, &info, None).expect(&name);
        assert!(direct.entry_point_names.iter().all(Result::is_ok), "{name}: {:?}", direct.entry_point_names);
    }
    module
}
