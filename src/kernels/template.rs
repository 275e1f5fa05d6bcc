//! Renders the templates in `shaders/`.
//!
//! They are WGSL, with jinja only to unroll loops and to choose between forms. Three rules keep them so:
//! - A value of the context with an `UPPER_CASE` name becomes a WGSL `const`.
//! - `size.NAME` stands for a number. So tasks that differ only in their sizes have the same text, and a shader may
//!   either write the numbers in or read them from a table.
//! - Where a shader holds a template several times, each copy's declarations get a suffix: `load` becomes `load_a`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Value};

const SIZE: &str = "size.";

macro_rules! embed {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../shaders/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build();
    templates.set_syntax(syntax.expect("the delimiters are the defaults"));
    let sources = embed![
        "bindings.wgsl",
        "ceilings.wgsl",
        "dispatch.wgsl",
        "epilogue.wgsl",
        "interpreter.wgsl",
        "map.wgsl",
        "reduce.wgsl",
        "types.wgsl",
        "math/activation.wgsl",
        "math/common.wgsl",
        "math/examples.wgsl",
        "math/latent.wgsl",
        "math/likelihood.wgsl",
        "math/optimiser.wgsl",
        "math/random.wgsl",
        "math/tables.wgsl",
        "product/convolution.wgsl",
        "product/cooperative.wgsl",
        "product/macros.wgsl",
        "product/operand.wgsl",
        "product/pipeline.wgsl",
        "product/registers.wgsl",
        "product/registers_operand.wgsl",
        "product/staged.wgsl",
        "product/staged_operand.wgsl",
        "product/store_prefetched.wgsl",
        "product/store_serial.wgsl",
        "product/store_sliced.wgsl",
        "product/tile.wgsl",
        "product/views/im2col.wgsl",
        "product/views/phase_pixels.wgsl",
        "product/views/phase_weights.wgsl",
        "product/views/row_major.wgsl",
    ];
    for (name, source) in sources {
        templates.add_template(name, source).expect("the embedded templates parse");
    }
    templates
});

pub(super) type Sizes = BTreeMap<String, usize>;

pub(super) fn sizes<const N: usize>(pairs: [(&str, usize); N]) -> Sizes {
    pairs.into_iter().map(|(name, size)| (name.into(), size)).collect()
}

/// Some WGSL, and the numbers that its `size.NAME`s stand for.
#[derive(Default)]
pub(super) struct Code {
    pub text: String,
    pub sizes: Sizes,
}

impl Code {
    /// These templates, one after another.
    pub fn render(names: &[&str], context: &Value, sizes: Sizes) -> Self {
        let render = |name: &&str| TEMPLATES.get_template(name).and_then(|template| template.render(context));
        let texts: Result<Vec<_>, _> = names.iter().map(render).collect();
        Self { text: texts.expect("the embedded templates render").join("\n"), sizes }
    }

    pub fn followed_by(mut self, other: Self) -> Self {
        self.text += &format!("\n{}", other.text);
        self.sizes.extend(other.sizes);
        self
    }

    /// Declares those of the context's constants that the text uses.
    pub fn with_constants(self, context: &Value) -> Self {
        let is_constant = |word: &&str| word.starts_with(|first: char| first.is_ascii_uppercase());
        let used: BTreeSet<&str> = self.text.split(|it| !is_in_name(it)).filter(is_constant).collect();
        let declaration = |name: &str| {
            let value = context.get_attr(name).ok().filter(|value| !value.is_undefined())?;
            Some(format!("const {name} = {};\n", value.to_string().to_lowercase()))
        };
        Self { text: used.into_iter().filter_map(declaration).collect::<String>() + &self.text, ..self }
    }

    /// Ends the names that it declares, and these others, with a suffix.
    pub fn suffixed(self, suffix: &str, others: &[&str]) -> Self {
        let declared = self.text.lines().filter_map(|line| {
            let rest = ["fn ", "const ", "alias ", "struct "].into_iter().find_map(|start| line.strip_prefix(start))?;
            rest.split(|it| !is_in_name(it)).next()
        });
        let names: BTreeSet<&str> = declared.chain(others.iter().copied()).collect();
        let text = replace_names(&self.text, |before, name| {
            (!before.ends_with('.') && names.contains(name)).then(|| format!("{name}_{suffix}"))
        });
        Self { text, ..self }
    }

    /// Ends the names of its sizes with a suffix.
    pub fn with_suffixed_sizes(self, suffix: &str) -> Self {
        let text = replace_names(&self.text, |before, name| before.ends_with(SIZE).then(|| format!("{name}_{suffix}")));
        Self { text, sizes: self.sizes.into_iter().map(|(name, size)| (format!("{name}_{suffix}"), size)).collect() }
    }

    /// The text with its sizes written in.
    pub fn specialised(&self) -> String {
        let number = |before: &str, name: &str| before.ends_with(SIZE).then(|| format!("{}u", self.sizes[name]));
        replace_names(&self.text, number).replace(SIZE, "")
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Replaces names outside comments. `replacement` is given a name, and its line up to there.
fn replace_names(text: &str, replacement: impl Fn(&str, &str) -> Option<String>) -> String {
    let mut replaced = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
        let mut at = 0;
        for piece in code.split_inclusive(|it| !is_in_name(it)) {
            let name = piece.trim_end_matches(|it| !is_in_name(it));
            replaced += replacement(&code[..at], name).as_deref().unwrap_or(name);
            replaced += &piece[name.len()..];
            at += piece.len();
        }
        replaced += comment;
    }
    replaced
}
