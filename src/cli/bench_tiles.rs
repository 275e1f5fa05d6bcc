//! `elbo bench tiles`.

use elbo::bench::{TileSearch, search_tiles};

use crate::arguments::Global;
use crate::console::{self, sides};
use crate::failure::Result;
use crate::workloads::Workloads;

#[derive(clap::Args)]
#[command(after_help = "\
Each tile is compiled, so a product takes from half a minute on a software driver to an hour on a GPU.

Examples:
  elbo bench tiles --workload mlp
  elbo bench tiles --workload conv28 gradient")]
pub struct Arguments {
    /// Search only the products with this in their task's name [default: all that take much of the step]
    filter: Option<String>,
    #[command(flatten)]
    workloads: Workloads,
}

pub fn run(arguments: &Arguments, global: &Global) -> Result {
    let (gpu, filter) = (global.gpu()?, arguments.filter.as_deref().unwrap_or_default());
    let workloads = arguments.workloads.all();
    let mut searches = search_tiles(&gpu, &workloads, arguments.workloads.precision, filter)?;
    if global.json {
        return searches.try_for_each(|search| console::print_json(&search?));
    }
    print_row(["task", "product", "tiles", "untuned us", "planned us", "best us", "best tile"])?;
    searches.try_for_each(|search| show(&search?))
}

fn show(search: &TileSearch) -> Result {
    let (task, best) = (format!("{} {}", search.workload, search.task), &search.tiles[0]);
    let [untuned, planned, best_us] = [&search.untuned, &search.planned, best].map(|it| format!("{:.1}", it.us));
    print_row([
        &task,
        &sides(search.product),
        &search.tiles.len().to_string(),
        &untuned,
        &planned,
        &best_us,
        &best.tile,
    ])
}

/// The widths are fixed, so that each row can be printed as it comes.
fn print_row([task, product, tiles, untuned, planned, best, tile]: [&str; 7]) -> Result {
    console::print(format!("{task:40} {product:16} {tiles:>5} {untuned:>11} {planned:>11} {best:>11}  {tile}"))
}
