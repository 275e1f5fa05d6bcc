//! What makes plans fast and portable, checked with no device for every workload and built-in profile.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use elbo::bench::Workload;
use elbo::gpu::{DeviceKind, Profile};
use elbo::plan::{Launch, Plan, PlanOptions, Precision, Task};
use naga::{AddressSpace, Expression, Function, Module};

use rand::RngExt;

use crate::support::{seeded, translate};

/// A task above this is worth a whole chip.
const LARGE_FLOPS: f64 = 5e7;
const MOST_PADDING: f64 = 1.5;
/// The most blocks of terms that a GPU's thread may add in a row. A block is four terms, or the side of a matrix unit.
const LONG_LOOP: usize = 512;

struct Case {
    name: String,
    workload: Workload,
    standard: bool,
    profile: Profile,
    plan: Plan,
}

/// The same network with sizes that are multiples of nothing.
fn nearby(workload: &Workload) -> Workload {
    let shift = |sizes: &[usize], by: isize| sizes.iter().map(|size| size.saturating_add_signed(by)).collect();
    let shape = match workload.shape[..] {
        [channels, height, width] => vec![channels, height + 1, width - 3],
        _ => shift(&workload.shape, -1),
    };
    Workload {
        name: workload.name.clone(),
        shape,
        conv: shift(&workload.conv, -1),
        hidden: shift(&workload.hidden, 3),
        latent: workload.latent + 1,
        batch_size: workload.batch_size + 3,
        ema: 0.999,
    }
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let mut cases = Vec::new();
    let workloads = Workload::NAMES.map(|name| Workload::named(name).unwrap());
    for (workload, standard) in workloads.iter().flat_map(|it| [(it.clone(), true), (nearby(it), false)]) {
        for profile in Profile::BUILT_IN.map(|name| Profile::built_in(name).unwrap()) {
            for precision in [Precision::F32].into_iter().chain(profile.matrix_units.map(|_| Precision::F16)) {
                let plan = workload.plan(&profile, PlanOptions { precision, ..Default::default() }).unwrap();
                let near = if standard { "" } else { "near " };
                let name = format!("{near}{} on {} in {precision:?}", workload.name, profile.name);
                cases.push(Case { name, workload: workload.clone(), standard, profile: profile.clone(), plan });
            }
        }
    }
    cases
});

/// Fails with every complaint at once, since one change of tuning moves many plans.
fn assert_no_complaints(complaints_of: impl Fn(&Case) -> Vec<String>) {
    let named = |case: &Case| complaints_of(case).iter().map(|it| format!("{}: {it}\n", case.name)).collect::<String>();
    let complaints: String = CASES.iter().map(named).collect();
    assert!(complaints.is_empty(), "\n{complaints}");
}

fn assert_of_gpu_tasks(holds: impl Fn(&Task, &Profile) -> bool) {
    assert_no_complaints(|Case { profile, plan, .. }| {
        let failing = plan.tasks().filter(|task| profile.kind != DeviceKind::Software && !holds(task, profile));
        let describe = |task: &Task| {
            let tiling = task.tiling().map_or(String::new(), |(sizes, tile)| format!("{sizes:?} {tile}"));
            format!("{} has {} workgroups, {} terms a thread {tiling}", task.name, task.groups, task.terms())
        };
        failing.map(describe).collect()
    });
}

#[test]
fn large_tasks_fill_the_chip() {
    assert_of_gpu_tasks(|task, profile| task.flops() <= LARGE_FLOPS || 4 * task.groups >= 3 * profile.units);
}

#[test]
fn no_thread_has_a_long_loop() {
    assert_of_gpu_tasks(|task, _| task.terms() <= LONG_LOOP * task.tiling().map_or(4, |(_, tile)| tile.side));
}

#[test]
fn large_tasks_waste_little_on_padding() {
    assert_of_gpu_tasks(|task, _| task.flops() <= LARGE_FLOPS || task.padded_flops() <= MOST_PADDING * task.flops());
}

fn assert_little_padding(large: bool) {
    assert_no_complaints(|Case { profile, plan, .. }| {
        let useful: f64 = plan.tasks().map(Task::flops).sum();
        let padding = plan.tasks().map(Task::padded_flops).sum::<f64>() / useful;
        let judged = profile.kind != DeviceKind::Software && (useful > LARGE_FLOPS) == large;
        Vec::from_iter((judged && padding > MOST_PADDING).then(|| format!("{padding:.2} times the useful operations")))
    });
}

#[test]
fn large_plans_waste_little_on_padding() {
    assert_little_padding(true);
}

#[test]
fn small_plans_waste_little_on_padding() {
    assert_little_padding(false);
}

fn assert_few_dispatches(standard: bool) {
    assert_no_complaints(|case| {
        let Case { workload, plan, .. } = case;
        let layers = 2 * (workload.conv.len() + workload.hidden.len() + 1);
        let cap = match workload.name.as_str() {
            "table" => 3,
            "mlp" => 12,
            _ => 3 * layers,
        };
        let count = plan.dispatches().len();
        Vec::from_iter((case.standard == standard && count > cap).then(|| format!("{count} dispatches, over {cap}")))
    });
}

#[test]
fn the_workloads_take_few_dispatches() {
    assert_few_dispatches(true);
}

#[test]
fn nearby_shapes_take_few_dispatches() {
    assert_few_dispatches(false);
}

#[test]
fn a_gpus_chains_pass_on_their_activations_in_workgroup_memory() {
    let on_gpus =
        CASES.iter().filter(|case| case.workload.name == "table" && case.profile.kind != DeviceKind::Software);
    for Case { name, plan, .. } in on_gpus {
        let source = plan.source(&plan.dispatches()[0]);
        assert!(plan.dispatches()[0].chained && source.contains("var<workgroup> activations"), "{name}");
        // Stores to storage that is not coherent would stay unseen by other threads.
        assert!(!source.contains("storageBarrier"), "{name}");
    }
}

fn distinct_shaders(workloads: impl IntoIterator<Item = Workload>, profile: &str) -> usize {
    let profile = Profile::built_in(profile).unwrap();
    let plans = workloads.into_iter().map(|workload| workload.plan(&profile, PlanOptions::default()).unwrap());
    let sources = plans.flat_map(|plan| Vec::from_iter(plan.dispatches().iter().map(|it| plan.source(it))));
    BTreeSet::from_iter(sources).len()
}

#[test]
fn tables_of_nearby_widths_share_one_shader_on_a_slow_compiler() {
    let table = |features| Workload { shape: vec![features], ..Workload::named("table").unwrap() };
    assert_eq!(distinct_shaders([25, 29, 32].map(table), "software"), 1);
}

#[test]
fn a_deep_thin_network_has_one_shader() {
    let deep = Workload { hidden: vec![4; 32], ..Workload::named("table").unwrap() };
    assert_eq!(Profile::BUILT_IN.map(|profile| distinct_shaders([deep.clone()], profile)), [1; 4]);
}

#[test]
fn launches_are_within_the_limits() {
    assert_no_complaints(|Case { profile, plan, .. }| {
        let beyond = plan.dispatches().iter().filter(|dispatch| {
            dispatch.workgroup_bytes() > profile.workgroup_bytes
                || dispatch.launches.iter().flat_map(Launch::grid).any(|side| side > 65_535)
        });
        beyond.map(|it| format!("{}: {} bytes, {:?}", it.name(), it.workgroup_bytes(), it.launches)).collect()
    });
}

#[test]
fn shaders_translate_keep_their_registers_and_declare_no_more_than_allowed() {
    for Case { name, profile, plan, .. } in CASES.iter().filter(|case| case.standard) {
        for dispatch in plan.dispatches() {
            let (module, name) = (translate(plan, dispatch), format!("{name}, {}", dispatch.name()));
            let entry = &module.entry_points[0];
            let globals = || module.global_variables.iter().map(|(_, global)| global);
            let shared = globals().filter(|global| global.space == AddressSpace::WorkGroup);
            let bytes: u32 = shared.map(|global| module.types[global.ty].inner.size(module.to_ctx())).sum();
            assert_eq!(bytes as usize, dispatch.workgroup_bytes(), "{name}");
            assert!(entry.workgroup_size.iter().product::<u32>() as usize <= profile.threads, "{name}");
            assert!(globals().filter(|it| matches!(it.space, AddressSpace::Storage { .. })).count() <= 8, "{name}");
            for function in module.functions.iter().map(|(_, function)| function).chain([&entry.function]) {
                assert!(!indexes_registers(&module, function), "{name}: {:?} would spill", function.name);
            }
        }
    }
}

/// Whether it indexes anything but a buffer or workgroup memory by a value that is not constant.
fn indexes_registers(module: &Module, function: &Function) -> bool {
    function.expressions.iter().any(|(_, expression)| {
        let Expression::Access { base: mut root, .. } = *expression else { return false };
        while let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } = function.expressions[root] {
            root = base;
        }
        let Expression::GlobalVariable(global) = function.expressions[root] else { return true };
        module.global_variables[global].space == AddressSpace::Private
    })
}

#[test]
fn any_network_gets_a_plan_under_any_tuning() {
    let mut random = seeded(9);
    let mut size = |bits: f64| random.random_range(0.0..bits).exp2() as usize;
    // Its first sum is too long for a chain.
    let mut workloads =
        vec![Workload { shape: vec![8200], hidden: vec![], latent: 2, ..Workload::named("table").unwrap() }];
    workloads.extend((0..24).map(|index| Workload {
        name: "random".into(),
        shape: if index % 3 == 0 { vec![size(2.0), 4 + size(5.0), 4 + size(5.0)] } else { vec![size(14.0)] },
        conv: if index % 3 == 0 { vec![size(6.0), size(6.0)] } else { vec![] },
        hidden: (0..index % 4).map(|_| size(9.0)).collect(),
        latent: size(7.0),
        batch_size: size(9.0),
        ema: 0.5 * (index % 2) as f64,
    }));
    for (workload, name) in workloads.iter().flat_map(|it| ["software", "nvidia"].map(|name| (it, name))) {
        let profile = Profile { units: size(9.0), most_blocks: size(5.0), ..Profile::built_in(name).unwrap() };
        let precision = if size(2.0) == 1 { Precision::F16 } else { Precision::F32 };
        let plan = workload.plan(&profile, PlanOptions { precision, ..Default::default() }).unwrap();
        let fit = plan.dispatches().iter().all(|it| it.workgroup_bytes() <= profile.workgroup_bytes && it.groups > 0);
        assert!(fit, "{workload:?} on {profile:?}");
    }
}
