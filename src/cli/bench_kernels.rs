//! `elbo bench kernels`.

use elbo::bench::{KernelSizes, KernelTiming, time_kernels};

use crate::arguments::Global;
use crate::console;
use crate::failure::Result;

#[derive(clap::Args)]
#[command(after_help = "\
A kernel is timed only once its results agree with f64 on the host. Its share is of the f32 multiply-add
rate, or of the copy's bandwidth; matrix units and caches can take it past 100%.

Examples:
  elbo bench kernels
  elbo bench kernels activation
  elbo bench kernels matmul --shape 128x400x784 --shape 333x517x259")]
pub struct Arguments {
    /// After the ceilings, time only the kernels with this in their name or size [default: all]
    filter: Option<String>,
    /// The size of the products: a dense layer's batch, outputs and inputs [default: some that suit the device]
    #[arg(long, value_name = "MxNxK", value_delimiter = ',', value_parser = parse_shape)]
    shape: Vec<[usize; 3]>,
}

fn parse_shape(text: &str) -> std::result::Result<[usize; 3], &'static str> {
    let sides: Option<Vec<usize>> = text.split('x').map(|side| side.parse().ok()).collect();
    sides.and_then(|sides| sides.try_into().ok()).ok_or("give three sizes, such as 128x400x784")
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let gpu = global.gpu()?;
    let mut sizes = KernelSizes::for_device(gpu.profile().kind);
    if !arguments.shape.is_empty() {
        sizes.products.clone_from(&arguments.shape);
    }
    let mut timings = time_kernels(&gpu, &sizes, arguments.filter.as_deref().unwrap_or_default())?;
    if global.json {
        return timings.try_for_each(|timing| console::print_json(&timing?));
    }
    print_row(["kernel", "size", "us", "GFLOP/s", "GB/s", "ceiling", "tile"])?;
    timings.try_for_each(|timing| show(timing?))
}

fn show(timing: KernelTiming) -> Result {
    let KernelTiming { kernel, size, us, gflops, gb_per_s, share_of_ceiling, tile, .. } = timing;
    let [gflops, gb_per_s] = [gflops, gb_per_s].map(|rate| rate.map(|rate| format!("{rate:.1}")).unwrap_or_default());
    let share = share_of_ceiling.map(|share| format!("{:.1}%", 100.0 * share)).unwrap_or_default();
    print_row([kernel, &size, &format!("{us:.1}"), &gflops, &gb_per_s, &share, &tile.unwrap_or_default()])
}

/// The widths are fixed, so that each row can be printed as it comes.
fn print_row([kernel, size, us, gflops, gb_per_s, share, tile]: [&str; 7]) -> Result {
    console::print(format!("{kernel:22} {size:16} {us:>9} {gflops:>9} {gb_per_s:>7} {share:>8}  {tile}").trim_end())
}
