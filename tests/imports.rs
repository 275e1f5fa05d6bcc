//! No files under `src/` import each other in a circle.
//!
//! A file depends on the file that defines each name it uses, whatever re-exports lie between. A file that defines
//! nothing, and only lists modules and re-exports, depends on none.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// The segments of a path. A module's are those below the crate's root.
type Segments = Vec<String>;
type Graph<'a> = BTreeMap<&'a Path, BTreeSet<&'a Path>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    defines_items: bool,
    defined: BTreeSet<String>,
    /// What each `use` binds, and to which path. A glob binds `*`.
    imports: Vec<(String, Segments)>,
    /// The paths in its code.
    paths: Vec<Segments>,
}

impl Module {
    fn import(&mut self, mut path: Segments, tree: &UseTree) {
        let (name, last) = match tree {
            UseTree::Path(it) => return self.import([path, vec![it.ident.to_string()]].concat(), &it.tree),
            UseTree::Group(it) => return it.items.iter().for_each(|tree| self.import(path.clone(), tree)),
            UseTree::Glob(_) => return self.imports.push(("*".into(), path)),
            UseTree::Name(it) => (None, &it.ident),
            UseTree::Rename(it) => (Some(it.rename.to_string()), &it.ident),
        };
        path.extend((last != "self").then(|| last.to_string()));
        self.imports.push((name.unwrap_or_else(|| path[path.len() - 1].clone()), path));
    }

    /// The arguments of a macro or an attribute are only tokens to the parser.
    fn scan(&mut self, tokens: &str) {
        let text = tokens.replace(" ::", "::").replace(":: ", "::");
        let words = text.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
        self.paths.extend(words.filter(|it| it.contains("::")).map(|it| it.split("::").map(Into::into).collect()));
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.scan(&call.tokens.to_string());
        self.visit_path(&call.path);
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.scan(&list.tokens.to_string());
    }

    /// `pub(in crate::data)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[derive(Default)]
struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    /// Adds a module and those below it, whose files are in `folder`.
    fn add(&mut self, name: Segments, file: &Path, folder: &Path, items: &[Item]) {
        let mut module = Module { file: file.into(), ..Module::default() };
        for item in items {
            let Item::Mod(child) = item else {
                module.defines_items |= !matches!(item, Item::Use(_));
                module.defined.extend(name_of(item).map(ToString::to_string));
                module.visit_item(item);
                continue;
            };
            let mut lists = child.attrs.iter().filter_map(|it| it.meta.require_list().ok());
            if lists.any(|it| it.path.is_ident("cfg") && it.tokens.to_string() == "test") {
                continue;
            }
            let folder = folder.join(child.ident.to_string());
            let name = [&name[..], &[child.ident.to_string()]].concat();
            match &child.content {
                Some((_, items)) => self.add(name, file, &folder, items),
                None => {
                    let file = Some(folder.with_extension("rs")).filter(|it| it.exists());
                    let file = file.unwrap_or(folder.join("mod.rs"));
                    self.add(name, &file, &folder, &parse(&file));
                }
            }
        }
        self.0.insert(name, module);
    }

    /// The module that defines what `path` names in `from`, or `None` outside the crate. With `ends_in_module`, a
    /// module wins over a function of the same name, as in `train::train`.
    fn resolve(&self, from: &[String], path: &[String], ends_in_module: bool, depth: usize) -> Option<Segments> {
        let Some((first, rest)) = path.split_first() else { return Some(from.to_vec()) };
        // `use name::name`, of another crate, would be followed for ever.
        let follow = |from: &[String], path: &[String]| self.resolve(from, path, ends_in_module, depth.checked_sub(1)?);
        let (module, child) = (&self.0[from], [from, &path[..1]].concat());
        let imported = |name: &str, rest: &[String]| {
            let mut imports = module.imports.iter().filter(|(it, _)| it == name);
            imports.find_map(|(_, path)| follow(from, &[path, rest].concat()))
        };
        let in_child = || self.0.contains_key(&child).then(|| follow(&child, rest)).flatten();
        match first.as_str() {
            "crate" => follow(&[], rest),
            "super" => follow(from.split_last()?.1, rest),
            "self" => follow(from, rest),
            _ if self.0.contains_key(&child) && (ends_in_module || !rest.is_empty()) => in_child(),
            _ if module.defined.contains(first) => Some(from.to_vec()),
            _ => imported(first, rest).or_else(in_child).or_else(|| {
                let globs = module.imports.iter().filter(|(name, glob)| name == "*" && glob[0] != *first);
                globs
                    .filter(|(_, glob)| self.is_local(from, &glob[0]))
                    .find_map(|(_, glob)| follow(from, &[glob, path].concat()))
            }),
        }
    }

    fn is_local(&self, from: &[String], name: &str) -> bool {
        matches!(name, "crate" | "super" | "self") || self.0.contains_key(&[from, &[name.into()]].concat())
    }

    fn graph(&self) -> Graph<'_> {
        let mut graph = Graph::new();
        for (name, module) in self.0.iter().filter(|(_, module)| module.defines_items) {
            let imports = module.imports.iter().map(|(name, path)| (path, name == "*"));
            let paths = imports.chain(module.paths.iter().map(|path| (path, false)));
            let files =
                paths.filter_map(|(path, is_glob)| Some(&*self.0[&self.resolve(name, path, is_glob, 24)?].file));
            graph.entry(&module.file).or_default().extend(files.filter(|&file| file != module.file));
        }
        graph
    }
}

fn parse(file: &Path) -> Vec<Item> {
    syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap().items
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(it) => Some(&it.ident),
        Item::Enum(it) => Some(&it.ident),
        Item::Fn(it) => Some(&it.sig.ident),
        Item::Macro(it) => it.ident.as_ref(),
        Item::Static(it) => Some(&it.ident),
        Item::Struct(it) => Some(&it.ident),
        Item::Trait(it) => Some(&it.ident),
        Item::Type(it) => Some(&it.ident),
        _ => None,
    }
}

/// The shortest cycle through this file, starting at its least name, so that each is found in one spelling.
fn cycle_through(graph: &Graph, start: &Path) -> Option<String> {
    let (mut walks, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(mut walk) = walks.pop_front() {
        for &next in graph.get(walk[walk.len() - 1]).into_iter().flatten() {
            if next == start {
                let least = (0..walk.len()).min_by_key(|&at| walk[at])?;
                walk.rotate_left(least);
                walk.push(walk[0]);
                return Some(walk.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(" -> "));
            } else if seen.insert(next) {
                walks.push_back([&walk[..], &[next]].concat());
            }
        }
    }
    None
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut cycles = BTreeSet::new();
    for root in ["src/lib.rs", "src/cli/main.rs"].map(Path::new) {
        let mut modules = Crate::default();
        modules.add(Vec::new(), root, root.parent().unwrap(), &parse(root));
        let graph = modules.graph();
        assert!(graph.values().any(|imports| !imports.is_empty()), "found no imports below {}", root.display());
        cycles.extend(graph.keys().filter_map(|file| cycle_through(&graph, file)));
    }
    assert!(cycles.is_empty(), "import cycles:\n{}", Vec::from_iter(cycles).join("\n"));
}
