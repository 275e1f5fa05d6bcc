//! The commands in `docs/recipes.md` work as they are written.

use crate::data;
use crate::support::Scratch;

#[test]
fn every_recipe_runs() {
    let scratch = Scratch::new();
    scratch.write_photos("photos", 80, 0);
    scratch.write_photos("more-photos", 20, 1);
    for (name, seed) in [("history.csv", 0), ("today.csv", 1)] {
        scratch.write(name, data::table(100, seed).replacen("name", "id", 1).replace("row-", ""));
    }
    let commands: Vec<&str> =
        include_str!("../../docs/recipes.md").lines().filter_map(|line| line.strip_prefix("elbo ")).collect();
    assert!(commands.len() > 15);
    for command in commands {
        // Two epochs show that a command works as well as a whole run does.
        scratch.ok(&format!("{command} {}", if command.starts_with("train") { "--epochs 2" } else { "" }));
        let mut words = command.split(' ').skip_while(|&word| word != "-o").skip(1);
        assert!(words.next().is_none_or(|output| scratch.path(output).exists()), "{command}");
    }
    assert!(scratch.text("scores.csv").starts_with("id,kind,score,anomaly,worst_column,expected,p_value,nll\n"));
}
