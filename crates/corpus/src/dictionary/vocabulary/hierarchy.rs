//! A vocabulary's classes, and which of the user's branches each lies in.

use std::collections::HashMap;

type Class = u32;

/// No tree number is nearly this long, and following a longer one could exhaust the stack.
const MAX_PATH: usize = 256;

#[derive(Default)]
pub struct Hierarchy {
    classes: HashMap<Box<str>, Class>,
    /// Pairs of a class and one of its subclasses.
    links: Vec<(Class, Class)>,
    /// Other names by which a user may call classes.
    aliases: HashMap<String, Vec<Class>>,
}

impl Hierarchy {
    pub fn add(&mut self, class: &str) -> Class {
        self.classes.get(class).copied().unwrap_or_else(|| {
            let new = self.classes.len() as Class;
            self.classes.insert(class.into(), new);
            new
        })
    }

    pub fn link(&mut self, subclass: &str, class: &str) {
        let link = (self.add(class), self.add(subclass));
        self.links.push(link);
    }

    /// Adds a class whose name is its path, with its ancestors: `C04.557` lies in `C04`, and that in `C`.
    pub fn add_path(&mut self, path: &str) {
        let parent = path.rsplit_once('.').map(|(parent, _)| parent);
        let parent = parent.or_else(|| path.get(..1).filter(|letter| *letter != path));
        match parent {
            Some(parent) if path.len() <= MAX_PATH && !self.classes.contains_key(path) => {
                self.add_path(parent);
                self.link(path, parent);
            }
            _ => drop(self.add(path)),
        }
    }

    pub fn alias(&mut self, alias: &str, class: &str) {
        let class = self.add(class);
        let classes = self.aliases.entry(alias.to_owned()).or_default();
        if !classes.contains(&class) {
            classes.push(class);
        }
    }

    /// Follows the subclasses of each named class. Also returns the names that are no class.
    pub fn branches<'a, T: Copy>(
        mut self,
        named: impl Iterator<Item = (&'a str, T)>,
    ) -> (Branches<T>, Vec<&'a str>) {
        self.links.sort_unstable();
        let (mut roots, mut unknown) = (Vec::new(), Vec::new());
        for (name, value) in named {
            let own = self.classes.get(name).map(std::slice::from_ref);
            match self.aliases.get(name).map(Vec::as_slice).or(own) {
                Some(classes) => roots.extend(classes.iter().map(|&class| (class, value))),
                None => unknown.push(name),
            }
        }
        let mut within: HashMap<Class, Vec<usize>> = HashMap::new();
        for (branch, &(root, _)) in roots.iter().enumerate() {
            let mut open = vec![root];
            while let Some(class) = open.pop() {
                let branches = within.entry(class).or_default();
                if branches.last() != Some(&branch) {
                    branches.push(branch);
                    let links = &self.links[self.links.partition_point(|link| link.0 < class)..];
                    open.extend(
                        links
                            .iter()
                            .take_while(|link| link.0 == class)
                            .map(|link| link.1),
                    );
                }
            }
        }
        let classes = self.classes;
        (
            Branches {
                classes,
                roots,
                within,
            },
            unknown,
        )
    }
}

pub struct Branches<T> {
    classes: HashMap<Box<str>, Class>,
    roots: Vec<(Class, T)>,
    /// For each class, the indices in `roots` of the branches that it lies in.
    within: HashMap<Class, Vec<usize>>,
}

impl<T: Copy + Ord> Branches<T> {
    /// The values of the branches that hold any of `classes`. Of two nested ones, the inner counts.
    pub fn of(&self, classes: &[impl AsRef<str>]) -> Vec<T> {
        let within = |class: &str| self.within.get(self.classes.get(class)?);
        let found: Vec<usize> = classes
            .iter()
            .filter_map(|class| within(class.as_ref()))
            .flatten()
            .copied()
            .collect();
        let lies_in =
            |inner: usize, outer: usize| self.within[&self.roots[inner].0].contains(&outer);
        let is_innermost = |&branch: &usize| {
            found
                .iter()
                .all(|&other| !lies_in(other, branch) || lies_in(branch, other))
        };
        let mut values: Vec<T> = found
            .iter()
            .copied()
            .filter(is_innermost)
            .map(|branch| self.roots[branch].1)
            .collect();
        values.sort_unstable();
        values.dedup();
        values
    }
}
