//! Gives each kernel the earliest level that its hazards allow. The kernels of a level are independent.

use super::chain::Chain;
use super::fuse::Fusion;
use crate::graph::Graph;

/// When a fusion runs. Level 0 is the chain's.
#[derive(Clone, Copy)]
pub(super) struct Levels {
    /// Its main loop, which comes earlier only if it is split among workgroups.
    pub main: usize,
    pub epilogue: usize,
}

pub(super) fn schedule(graph: &Graph, fusions: &[Fusion], chain: Option<&Chain>, splits: &[usize]) -> Vec<Levels> {
    let mut levels: Vec<Levels> = Vec::new();
    for (index, fusion) in fusions.iter().enumerate() {
        let after = |earlier: &usize| levels[*earlier].epilogue + 1;
        let ready = fusion.after.iter().map(after).max().unwrap_or(1);
        levels.push(if chain.is_some_and(|chain| chain.members[index]) {
            Levels { main: 0, epilogue: 0 }
        } else if splits[index] == 1 {
            Levels { main: ready, epilogue: ready }
        } else {
            // Partial sums wait for their operands alone; only the epilogue has other hazards.
            let operands = &graph.node(fusion.values[0]).inputs;
            let makes_operand = |&&earlier: &&usize| operands.iter().any(|it| fusions[earlier].values.contains(it));
            let main = fusion.after.iter().filter(makes_operand).map(after).max().unwrap_or(1);
            Levels { main, epilogue: ready.max(main + 1) }
        });
    }
    levels
}
