//! The inputs and outputs that a kind of stage declares.

/// Marks data that training must not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Held out for the final score.
    Test,
    /// True labels of the training set.
    Gold,
}

/// A slot that the pipeline wires to outputs of the same type.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) name: String,
    pub(crate) data_type: String,
    pub(crate) required: bool,
    pub(crate) many: bool,
}

impl Input {
    pub fn one(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            data_type: data_type.into(),
            required: true,
            many: false,
        }
    }

    pub fn optional(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self {
            required: false,
            ..Self::one(name, data_type)
        }
    }

    /// One or more outputs, in the order written.
    pub fn list(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self {
            many: true,
            ..Self::one(name, data_type)
        }
    }

    /// A list that may be empty or absent.
    pub fn optional_list(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self {
            many: true,
            ..Self::optional(name, data_type)
        }
    }
}

/// A part of the stage's folder that is hashed on its own, so that its readers do not rerun when
/// another part changes.
#[derive(Clone, Debug)]
pub struct Output {
    pub(crate) name: String,
    pub(crate) data_type: String,
    /// What readers are handed. Empty for the stage folder itself.
    pub(crate) path: String,
    /// The files and folders that are hashed.
    pub(crate) parts: Vec<String>,
    pub(crate) role: Option<Role>,
    pub(crate) from: Option<Vec<String>>,
}

impl Output {
    /// A file or folder in the stage folder.
    pub fn new(
        name: impl Into<String>,
        data_type: impl Into<String>,
        path: impl Into<String>,
    ) -> Self {
        let path = path.into();
        Self {
            parts: vec![path.clone()],
            path,
            ..Self::root(name, data_type, &[])
        }
    }

    /// Files at the top of the stage folder. Readers are handed the folder itself.
    pub fn root(name: impl Into<String>, data_type: impl Into<String>, files: &[&str]) -> Self {
        Self {
            name: name.into(),
            data_type: data_type.into(),
            path: String::new(),
            parts: files.iter().map(|&file| file.to_owned()).collect(),
            role: None,
            from: None,
        }
    }

    #[must_use]
    pub fn role(self, role: Role) -> Self {
        Self {
            role: Some(role),
            ..self
        }
    }

    /// Promises that only these inputs shape the output, so it inherits only their roles.
    #[must_use]
    pub fn from(self, inputs: &[&str]) -> Self {
        Self {
            from: Some(inputs.iter().map(|&input| input.to_owned()).collect()),
            ..self
        }
    }
}
