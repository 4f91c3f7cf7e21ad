//! A form whose fields are named by their paths in the API's JSON, so a refusal finds its field.

use askama::Template;
use notation::typed_number;
use serde_json::{Value, json};

use super::Block;
use crate::failure::{Failure, Refusal, Reply};
use crate::visit::{Call, Typed};

enum Kind {
    /// With the input's type.
    Text(&'static str),
    Number,
    Secret(&'static str),
    Area,
    Json,
    /// Values with their labels.
    Select(Vec<(String, String)>),
    Check,
    Hidden,
}

#[derive(Template)]
#[template(path = "control.html")]
pub struct Field {
    /// Unique on its page once it is in a form.
    id: String,
    pub name: String,
    label: String,
    kind: Kind,
    pub value: String,
    help: String,
    placeholder: String,
    is_required: bool,
    /// The id of a list of suggestions.
    list: &'static str,
    error: Option<String>,
    /// Further controls on its line, such as its unit.
    extras: Vec<Field>,
}

impl Field {
    fn new(name: impl Into<String>, label: impl Into<String>, kind: Kind) -> Self {
        let (id, value, help, placeholder) = Default::default();
        Self {
            id,
            name: name.into(),
            label: label.into(),
            kind,
            value,
            help,
            placeholder,
            is_required: false,
            list: "",
            error: None,
            extras: Vec::new(),
        }
    }

    pub fn text(name: impl Into<String>, label: impl Into<String>) -> Self {
        Self::new(name, label, Kind::Text("text"))
    }

    pub fn email(name: &str, label: &str) -> Self {
        Self::new(name, label, Kind::Text("email"))
    }

    pub fn date(name: &str, label: &str) -> Self {
        Self::new(name, label, Kind::Text("date"))
    }

    pub fn number(name: impl Into<String>, label: impl Into<String>) -> Self {
        Self::new(name, label, Kind::Number)
    }

    /// It is never shown again. `purpose` tells a password manager what to do with it.
    pub fn secret(name: &str, label: &str, purpose: &'static str) -> Self {
        Self::new(name, label, Kind::Secret(purpose))
    }

    pub fn area(name: &str, label: &str) -> Self {
        Self::new(name, label, Kind::Area)
    }

    /// A secret that is pasted as JSON.
    pub fn json(name: &str, label: &str) -> Self {
        Self::new(name, label, Kind::Json)
    }

    pub fn select(
        name: impl Into<String>,
        label: impl Into<String>,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        Self::new(
            name,
            label,
            Kind::Select(
                options.into_iter().map(|(value, label)| (value.into(), label.into())).collect(),
            ),
        )
    }

    /// A select whose values are their own labels.
    pub fn words(name: &str, label: &str, words: &[&str]) -> Self {
        Self::select(name, label, words.iter().map(|word| (*word, *word)))
    }

    pub fn check(name: impl Into<String>, label: impl Into<String>) -> Self {
        Self::new(name, label, Kind::Check)
    }

    pub fn hidden(name: &str, value: impl ToString) -> Self {
        Self::new(name, "", Kind::Hidden).holding(value)
    }

    /// Puts an empty choice first.
    pub fn or_none(mut self, label: &str) -> Self {
        if let Kind::Select(options) = &mut self.kind {
            options.insert(0, (String::new(), label.to_owned()));
        }
        self
    }

    pub fn holding(self, value: impl ToString) -> Self {
        Self { value: value.to_string(), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub fn hint(self, placeholder: impl Into<String>) -> Self {
        Self { placeholder: placeholder.into(), ..self }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub fn suggesting(self, list: &'static str) -> Self {
        Self { list, ..self }
    }

    pub fn with(mut self, extra: Self) -> Self {
        self.extras.push(extra);
        self
    }

    fn read(&self, typed: &Typed) -> Reply<Option<Value>> {
        let (text, invalid) = (typed.get(&self.name), |cause| Failure::invalid(&self.name, cause));
        Ok(match self.kind {
            Kind::Check => Some(json!(!text.is_empty())),
            Kind::Secret(_) => typed
                .0
                .get(&self.name)
                .filter(|secret| !secret.is_empty())
                .map(|secret| json!(secret)),
            _ if text.is_empty() => None,
            Kind::Number => Some(match typed_number(text).map_err(invalid)? {
                whole if whole.fract() == 0.0 && whole.abs() < 1e15 => json!(whole as i64),
                number => json!(number),
            }),
            Kind::Json => Some(
                serde_json::from_str(text)
                    .map_err(|error| invalid(format!("is not JSON: {error}")))?,
            ),
            _ => Some(json!(text.replace("\r\n", "\n"))),
        })
    }

    fn errors(&self) -> impl Iterator<Item = &String> {
        self.error.iter().chain(self.extras.iter().flat_map(|extra| &extra.error))
    }
}

pub struct Fieldset {
    /// Without one it cannot be folded.
    pub legend: String,
    pub is_open: bool,
    pub fields: Vec<Field>,
}

impl Fieldset {
    fn shows(&self) -> bool {
        self.is_open || self.fields.iter().any(|field| field.errors().next().is_some())
    }
}

#[derive(Template)]
#[template(path = "form.html")]
pub struct Form {
    /// Its `do`. A form without one only asks, with GET.
    action: String,
    submit: String,
    /// A second button, with its own `do`.
    other: Option<(&'static str, &'static str)>,
    sets: Vec<Fieldset>,
    lists: Vec<(&'static str, Vec<(String, String)>)>,
    class: &'static str,
    is_locked: bool,
}

impl Form {
    pub fn new(action: impl Into<String>, submit: &str, fields: Vec<Field>) -> Self {
        Self {
            action: action.into(),
            submit: submit.to_owned(),
            other: None,
            sets: Vec::new(),
            lists: Vec::new(),
            class: "",
            is_locked: false,
        }
        .and([Fieldset { legend: String::new(), is_open: true, fields }])
    }

    /// On one line, for a filter.
    pub fn query(submit: &str, fields: Vec<Field>) -> Self {
        Self::new("", submit, fields).classed("inline")
    }

    /// For a role that the API would refuse.
    pub fn only_to_read_unless(self, can_change: bool) -> Self {
        Self { is_locked: !can_change, ..self }
    }

    pub fn classed(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    pub fn and(mut self, sets: impl IntoIterator<Item = Fieldset>) -> Self {
        self.sets.extend(sets);
        let prefix = if self.action.is_empty() { "ask".to_owned() } else { self.action.clone() };
        self.each(|field| field.id = format!("{prefix}-{}", field.name));
        self
    }

    pub fn or(self, action: &'static str, label: &'static str) -> Self {
        Self { other: Some((action, label)), ..self }
    }

    /// Values with their labels.
    pub fn with_list(mut self, id: &'static str, suggestions: Vec<(String, String)>) -> Self {
        self.lists.push((id, suggestions));
        self
    }

    fn each(&mut self, mut visit: impl FnMut(&mut Field)) {
        for field in self.sets.iter_mut().flat_map(|set| &mut set.fields) {
            visit(field);
            field.extras.iter_mut().for_each(&mut visit);
        }
    }

    /// Fills it from what the API gave.
    pub fn holding(mut self, resource: &Value) -> Self {
        self.each(|field| match resource.pointer(&format!("/{}", field.name.replace('.', "/"))) {
            None | Some(Value::Null) => {}
            Some(Value::Bool(is_set)) => {
                field.value = if *is_set { "on".to_owned() } else { String::new() }
            }
            Some(Value::String(text)) => field.value = text.clone(),
            Some(other) => {
                field.value = other.as_f64().map_or(other.to_string(), |number| number.to_string())
            }
        });
        self
    }

    fn controls(&self) -> impl Iterator<Item = &Field> {
        self.sets
            .iter()
            .flat_map(|set| &set.fields)
            .flat_map(|field| std::iter::once(field).chain(&field.extras))
    }

    /// What a browser would send if nothing were changed.
    #[cfg(test)]
    pub fn untouched(&self) -> Typed {
        Typed(self.controls().map(|field| (field.name.clone(), field.value.clone())).collect())
    }

    /// What was typed, as the API takes it. Empty fields are left out.
    pub fn read(&self, typed: &Typed) -> Reply<Value> {
        let mut body = json!({});
        for field in self.controls() {
            if let Some(value) = field.read(typed)? {
                *field.name.split('.').fold(&mut body, |parent, name| &mut parent[name]) = value;
            }
        }
        Ok(body)
    }

    /// Shows what was typed again, with the refusal beside the field whose name is nearest.
    pub fn retyped(mut self, typed: &Typed, refusal: Option<&Refusal>) -> Self {
        let blamed = refusal.and_then(|refusal| refusal.field.as_deref()).unwrap_or_default();
        let shared = |name: &str| {
            name.split('.').zip(blamed.split('.')).take_while(|(one, other)| one == other).count()
        };
        let mut most = 1;
        self.each(|field| most = most.max(shared(&field.name)));
        let mut cause = refusal.map(|refusal| super::sentence(refusal.cause()));
        self.each(|field| {
            let is_left_alone =
                matches!(field.kind, Kind::Select(_)) && !typed.0.contains_key(&field.name);
            if !is_left_alone && !matches!(field.kind, Kind::Secret(_) | Kind::Json | Kind::Hidden)
            {
                field.value = typed.get(&field.name).to_owned();
            }
            if shared(&field.name) == most {
                field.error = cause.take();
            }
        });
        self
    }

    /// As it stands or, if this request sent it, as it was sent.
    pub fn shown(self, call: &Call) -> Block {
        Block::Form(self.into_sent(call))
    }

    pub fn into_sent(self, call: &Call) -> Self {
        match self.action.as_str() {
            "" if self.controls().any(|field| call.query.0.contains_key(&field.name)) => {
                self.retyped(&call.query, call.refusal.as_ref())
            }
            own if call.refusal.is_some() && call.form.get("do") == own => {
                self.retyped(&call.form, call.refusal.as_ref())
            }
            _ => self,
        }
    }
}

impl askama::filters::HtmlSafe for Field {}
impl askama::filters::HtmlSafe for Form {}
