//! Mistakes in a pipeline, shown with the line that they are on.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::source::PipelineText;
use crate::Error;

const MAX_SHOWN: usize = 10;

/// A stretch of a pipeline file or of an override.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub source: Arc<PipelineText>,
    pub range: Range<usize>,
}

impl Span {
    pub fn new(source: &Arc<PipelineText>, range: Range<usize>) -> Self {
        Self {
            source: Arc::clone(source),
            range,
        }
    }

    pub fn text(&self) -> &str {
        self.source.text.get(self.range.clone()).unwrap_or_default()
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault {
            span: self.clone(),
            message: message.into(),
            help: None,
            stage: None,
        }
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.source, &other.source) && self.range == other.range
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    span: Span,
    message: String,
    help: Option<String>,
    stage: Option<String>,
}

impl Fault {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn in_stage(self, stage: &str) -> Self {
        Self {
            stage: Some(stage.to_owned()),
            ..self
        }
    }

    pub fn in_one_line(&self) -> String {
        let text = format!(
            "{}: {}",
            self.message,
            self.help.as_deref().unwrap_or_default()
        );
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub fn render(&self) -> String {
        let Span { source, range } = &self.span;
        let [start, end] = [range.start, range.end].map(|at| source.text.floor_char_boundary(at));
        let label = self
            .stage
            .as_ref()
            .map(|stage| format!("in stage `{stage}`"));
        let snippet = Snippet::source(&source.text)
            .path(&source.name)
            .annotation(AnnotationKind::Primary.span(start..end).label(label));
        // The caller puts "error:" in front, as it does for any other error.
        let group = Level::ERROR
            .no_name()
            .primary_title(&self.message)
            .element(snippet)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[group])
    }
}

/// Several faults, so that one round of editing can fix them all.
#[derive(Debug, Default)]
pub(crate) struct Faults(pub Vec<Fault>);

impl Faults {
    pub fn push(&mut self, fault: Fault) {
        self.0.push(fault);
    }

    pub fn check(self) -> Result<(), Self> {
        if self.0.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Self(vec![fault])
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Faults::from(fault).into()
    }
}

impl From<Faults> for Error {
    fn from(Faults(mut faults): Faults) -> Self {
        // A line that several stages share is reported once.
        let mut seen = HashSet::new();
        faults.retain(|Fault { span, message, .. }| {
            seen.insert((
                Arc::as_ptr(&span.source),
                span.range.clone(),
                message.clone(),
            ))
        });
        let mut parts: Vec<_> = faults.iter().take(MAX_SHOWN).map(Fault::render).collect();
        if faults.len() > MAX_SHOWN {
            parts.push(format!("and {} more", faults.len() - MAX_SHOWN));
        }
        Self::Failed(anyhow::Error::msg(parts.join("\n\n")))
    }
}
