//! Reads from an OpenAPI document which operations give an ETag, and which honour `If-Match`.
//!
//! A resource is a path that has a GET beside a PUT, a PATCH or a DELETE. Its ETag covers its id and
//! the fields that a client can write, so nothing that the server changes causes a 412.

use std::collections::BTreeSet;

use axum::http::Method;
use serde_json::{Value, json};

/// An extension on a PUT that lists writable fields which the ETag leaves out, because they change
/// by themselves or are shown only once.
const IGNORES: &str = "x-etag-ignores";
const EDITS: [&str; 2] = ["put", "patch"];

pub struct Operation {
    pub method: Method,
    /// The path, such as `/api/v1/groups/{id}`.
    pub template: String,
    /// If its answer gets an ETag: the answer's fields that the ETag leaves out.
    pub ignored_fields: Option<BTreeSet<String>>,
    /// What it changes, if it is a PUT, a PATCH or a DELETE.
    pub target: Option<Target>,
}

/// What an operation changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// What a GET of the same path gives.
    Own,
    /// A part of the resource one segment up, such as a rule's mute.
    Parent,
    /// Something that has no GET and so no ETag, such as an invitation.
    Unreadable,
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(parent, _)| parent)
}

/// The names of a schema and of those that it is made of, and all of their fields.
#[derive(Default)]
struct SchemaFields {
    names: Vec<String>,
    fields: BTreeSet<String>,
}

impl SchemaFields {
    /// The fields of the JSON body of a request or a response.
    fn of(document: &Value, message: &Value) -> Self {
        let mut shape = Self::default();
        shape.add(document, &message["content"]["application/json"]["schema"]);
        shape
    }

    fn add(&mut self, document: &Value, schema: &Value) {
        if let Some(name) = schema["$ref"].as_str().map(|name| name.trim_start_matches('#')) {
            self.names.push(name.to_owned());
            self.add(document, document.pointer(name).unwrap_or(&Value::Null));
        }
        self.fields.extend(entries(&schema["properties"]).map(|(name, _)| name.clone()));
        for parts in ["allOf", "oneOf", "anyOf"] {
            for part in schema[parts].as_array().into_iter().flatten() {
                self.add(document, part);
            }
        }
    }

    fn of_answer(document: &Value, operation: &Value) -> Self {
        let success = entries(&operation["responses"]).find(|(status, _)| status.starts_with('2'));
        success.map(|(_, response)| Self::of(document, response)).unwrap_or_default()
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn has_any(path_item: &Value, methods: &[&str]) -> bool {
    methods.iter().any(|method| path_item.get(method).is_some())
}

struct Resource<'a> {
    template: &'a str,
    schema_name: Option<String>,
    covered_fields: BTreeSet<String>,
}

impl<'a> Resource<'a> {
    fn at(document: &Value, template: &'a str, path_item: &Value) -> Option<Self> {
        let read =
            path_item.get("get").filter(|_| has_any(path_item, &["put", "patch", "delete"]))?;
        let mut covered_fields = BTreeSet::from(["id".to_owned()]);
        for edit in EDITS.map(|method| &path_item[method]) {
            let is_ignored = |field: &String| {
                edit[IGNORES].as_array().is_some_and(|ignored| ignored.contains(&json!(field)))
            };
            let written = SchemaFields::of(document, &edit["requestBody"]).fields;
            covered_fields.extend(written.into_iter().filter(|field| !is_ignored(field)));
        }
        let schema_name = SchemaFields::of_answer(document, read).names.into_iter().next();
        Some(Self { template, schema_name, covered_fields })
    }
}

/// The resource that an operation answers with. Of two that share a schema, it is the nearer one.
fn resource_in_answer<'a>(
    resources: &'a [Resource<'a>],
    method: &str,
    template: &str,
    answer: &SchemaFields,
) -> Option<&'a Resource<'a>> {
    let is_answer = |resource: &&Resource| match method {
        "get" => resource.template == template,
        _ => resource.schema_name.as_ref().is_some_and(|name| answer.names.contains(name)),
    };
    resources.iter().filter(is_answer).max_by_key(|resource| {
        let segments = resource.template.split('/').zip(template.split('/'));
        segments.take_while(|(one, other)| one == other).count()
    })
}

fn target_of(paths: &Value, template: &str) -> Target {
    let above = &paths[parent(template)];
    if has_any(&paths[template], &["get"]) {
        Target::Own
    } else if has_any(above, &["get"]) && has_any(above, &EDITS) {
        Target::Parent
    } else {
        Target::Unreadable
    }
}

pub fn operations(document: &Value) -> Vec<Operation> {
    let paths = &document["paths"];
    let resources: Vec<_> = entries(paths)
        .filter_map(|(template, item)| Resource::at(document, template, item))
        .collect();
    let mut operations = Vec::new();
    for (template, path_item) in entries(paths) {
        for method in [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            let name = method.as_str().to_lowercase();
            let Some(operation) = path_item.get(&name) else { continue };
            let answer = SchemaFields::of_answer(document, operation);
            let resource = resource_in_answer(&resources, &name, template, &answer);
            let is_change = method != Method::GET && method != Method::POST;
            operations.push(Operation {
                method,
                template: template.clone(),
                // A field that no schema declares, such as a channel's setting, is covered.
                ignored_fields: resource.map(|resource| &answer.fields - &resource.covered_fields),
                target: is_change.then(|| target_of(paths, template)),
            });
        }
    }
    operations
}

/// Adds the two headers and the 412 to the operations that have them.
pub fn describe_etags(document: &mut Value) {
    let etag = json!({"description": "For `If-Match`", "schema": {"type": "string"}});
    let if_match = json!({
        "name": "If-Match", "in": "header", "required": false, "schema": {"type": "string"},
        "description": "The ETag that was read. Without it the request is unconditional."
    });
    for operation in operations(document) {
        let method = operation.method.as_str().to_lowercase();
        let described = &mut document["paths"][&operation.template][method];
        if operation.ignored_fields.is_some() {
            let responses = described["responses"].as_object_mut().into_iter().flatten();
            for (_, response) in responses.filter(|(status, _)| status.starts_with('2')) {
                response["headers"]["ETag"] = etag.clone();
            }
        }
        if operation.target.is_some() {
            let others = described["parameters"].as_array().into_iter().flatten();
            described["parameters"] = others.chain([&if_match]).cloned().collect();
            let mut refusal = described["responses"]["default"].clone();
            refusal["description"] = json!("Someone else has changed it since it was read");
            described["responses"]["412"] = refusal;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_etag_covers_what_a_client_writes_wherever_the_resource_is_the_answer() {
        let body = |name: &str| {
            let schema = json!({"$ref": format!("#/components/schemas/{name}")});
            json!({"content": {"application/json": {"schema": schema}}})
        };
        let giving = |name: &str| json!({"responses": {"200": body(name)}});
        let document = json!({
            "paths": {
                "/keys": {"post": giving("Issued"), "get": giving("List")},
                "/keys/{id}": {"get": giving("Key"), "put": {"requestBody": body("Draft"), IGNORES: ["next"]}},
                "/keys/{id}/mute": {"delete": {}},
                "/links/{id}": {"delete": {}},
            },
            "components": {"schemas": {
                "Key": {"properties": {"id": {}, "name": {}, "next": {}, "usedAt": {}}},
                "Draft": {"properties": {"name": {}, "next": {}}},
                "Issued": {"allOf": [{"$ref": "#/components/schemas/Key"}, {"properties": {"secret": {}}}]},
                "List": {"properties": {"items": {}}},
            }},
        });
        let found = operations(&document).into_iter().map(|operation| {
            let Operation { method, template, ignored_fields, target } = operation;
            let ignored = ignored_fields.map(|fields| Vec::from_iter(fields).join(" "));
            format!("{method} {template} {ignored:?} {target:?}")
        });
        assert_eq!(
            Vec::from_iter(found),
            [
                "GET /keys None None",
                "POST /keys Some(\"next secret usedAt\") None",
                "GET /keys/{id} Some(\"next usedAt\") None",
                "PUT /keys/{id} None Some(Own)",
                "DELETE /keys/{id}/mute None Some(Parent)",
                "DELETE /links/{id} None Some(Unreadable)",
            ]
        );
    }
}
