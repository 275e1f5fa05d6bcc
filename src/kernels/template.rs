//! Renders the templates in `shaders/`.
//!
//! In a task's code, `$` ends every name, and `size.NAME` stands for a number. So tasks that differ only in their
//! sizes have the same text, and a shader may either write the numbers in or read them from a table.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Value};

const SIZE: &str = "size.";

macro_rules! embed {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../shaders/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().expect("the delimiters are the defaults"));
    let sources = embed![
        "bindings.wgsl",
        "ceilings.wgsl",
        "dispatch.wgsl",
        "epilogue.wgsl",
        "interpreter.wgsl",
        "operands.wgsl",
        "tiles.wgsl",
        "loops/blocks.wgsl",
        "loops/cooperative.wgsl",
        "loops/map.wgsl",
        "loops/registers.wgsl",
        "loops/staged.wgsl",
        "loops/staging.wgsl",
        "loops/sum.wgsl",
        "math/activation.wgsl",
        "math/adam.wgsl",
        "math/common.wgsl",
        "math/examples.wgsl",
        "math/latent.wgsl",
        "math/likelihood.wgsl",
        "math/random.wgsl",
    ];
    for (name, source) in sources {
        templates.add_template(name, source).expect("the embedded templates parse");
    }
    templates
});

pub(super) fn render(name: &str, context: Value) -> String {
    TEMPLATES.get_template(name).and_then(|template| template.render(context)).expect("the embedded templates render")
}

pub(super) type Sizes = BTreeMap<String, usize>;

pub(super) fn sizes<const N: usize>(pairs: [(&str, usize); N]) -> Sizes {
    pairs.into_iter().map(|(name, size)| (name.into(), size)).collect()
}

/// A main loop or an epilogue.
pub(super) struct Code {
    pub text: String,
    pub sizes: Sizes,
}

impl Code {
    /// The text with its sizes written in.
    pub fn specialised(&self) -> String {
        let mut pieces = self.text.split(SIZE);
        let mut text = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (name, rest) = piece.split_at(piece.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(0));
            text += &format!("{}u{rest}", self.sizes[name]);
        }
        text
    }
}

/// Makes the names in a task's code its own.
pub(super) fn suffixed(text: &str, id: impl std::fmt::Display) -> String {
    text.replace('$', &format!("_{id}"))
}
