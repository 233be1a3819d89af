//! A link's options in request bodies, and in the description of the API.

use std::fmt;

use linklet_app::Failure;
use linklet_core::links::{
    Card, Device, MAX_RULES, MAX_SHARES, System, TargetRules,
    options::{Kind, LinkOption, MAX_COUNT, OPTIONS, Options},
};
use linklet_serve::Problem;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error, MapAccess, Visitor},
};
use serde_json::{Map, Value, json};

use crate::http::problem::Result;

/// The fields of a body that its own type does not name.
#[derive(Default)]
pub(crate) struct OptionFields(Map<String, Value>);

impl OptionFields {
    /// `others` are the names of the body's own fields, for the message about an unknown one.
    pub(crate) fn refuse_unknown(&self, others: &[&str]) -> Result<()> {
        let names = || OPTIONS.iter().map(|option| option.name);
        let Some(unknown) = self.0.keys().find(|field| !names().any(|name| name == *field)) else {
            return Ok(());
        };
        let known = others.iter().copied().chain(names()).collect::<Vec<_>>().join("`, `");
        let detail =
            format!("{unknown:.64}: unknown field `{unknown:.64}`, expected one of `{known}`.");
        Err(Problem::new(linklet_serve::Kind::InvalidInput, detail).at(unknown).into())
    }

    /// `defaults` stand in for options that are absent or `null`.
    pub(crate) fn check(
        &self,
        targets: &TargetRules,
        defaults: &[(&str, Value)],
    ) -> Result<Options, Failure> {
        let value_of = |name: &str| {
            let (given, default) = (self.0.get(name), defaults.iter().find(|pair| pair.0 == name));
            given.filter(|value| !value.is_null()).or(default.map(|pair| &pair.1)).or(given)
        };
        Options::check(value_of, &|url| targets.check(url))
            .map_err(|(field, reason)| Failure::Invalid { field, reason })
    }
}

impl<'de> Deserialize<'de> for OptionFields {
    fn deserialize<D: Deserializer<'de>>(fields: D) -> Result<Self, D::Error> {
        fields.deserialize_map(Self::default())
    }
}

/// A plain map would let the last of two fields of one name win.
impl<'de> Visitor<'de> for OptionFields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = fields.next_entry::<String, Value>()? {
            if self.0.insert(name.clone(), value).is_some() {
                return Err(A::Error::custom(format!("duplicate field `{name}`")));
            }
        }
        Ok(self)
    }
}

/// In a fixed order and without nulls, as an `Idempotency-Key` compares them.
impl Serialize for OptionFields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let given = OPTIONS.iter().filter_map(|option| self.0.get_key_value(option.name));
        serializer.collect_map(given.filter(|(_, value)| !value.is_null()))
    }
}

/// Adds each option to the schemas of a new link, an edit and a link.
pub(crate) fn describe(schemas: &mut Value) {
    for request in ["NewLink", "LinkEdit", "Draft"] {
        schemas[request]["additionalProperties"] = false.into();
    }
    describe_targets(schemas);
    for option @ LinkOption { name, kind, help, .. } in OPTIONS {
        let mut taken = schema(option);
        taken["type"] = json!([taken["type"], "null"]);
        let may_be_null =
            matches!(kind, Kind::Line { .. } | Kind::Count | Kind::Time | Kind::Url | Kind::Card);
        let shown = if may_be_null { taken.clone() } else { schema(option) };
        if let Kind::Integer { min, max } = kind {
            (taken["minimum"], taken["maximum"]) = (json!(min), json!(max));
        }
        if let Some(choices) = taken.get_mut("enum").and_then(Value::as_array_mut) {
            choices.push(Value::Null);
        }
        if let Some(help) = help {
            taken["description"] = json!(help);
        }
        schemas["NewLink"]["properties"][name] = taken.clone();
        schemas["Draft"]["properties"][name] = taken.clone();
        schemas["LinkEdit"]["properties"][name] = taken;
        schemas["Link"]["allOf"][1]["properties"][name] = shown;
    }
    if let Some(required) = schemas["Link"]["allOf"][1]["required"].as_array_mut() {
        required.splice(1..1, OPTIONS.iter().map(|option| json!(option.name)));
    }
}

fn schema(option: &LinkOption) -> Value {
    match option.kind {
        Kind::Boolean => json!({ "type": "boolean" }),
        Kind::Integer { .. } => json!({ "type": "integer", "format": "int32", "minimum": 0 }),
        Kind::Line { .. } => json!({ "type": "string" }),
        Kind::Set => json!({ "type": "array", "items": { "type": "string" } }),
        Kind::Count => {
            json!({ "type": "integer", "format": "int32", "minimum": 1, "maximum": MAX_COUNT })
        }
        Kind::Choice(names) => json!({ "type": "string", "enum": names }),
        Kind::Time => json!({ "type": "string", "format": "date-time" }),
        Kind::Url => json!({ "type": "string", "minLength": 1 }),
        Kind::Card => {
            let text = |max: usize| json!({ "type": ["string", "null"], "maxLength": max });
            let properties = json!({
                "title": text(Card::MAX_TITLE_CHARS),
                "description": text(Card::MAX_DESCRIPTION_CHARS),
                "image": text(Card::MAX_IMAGE_BYTES),
            });
            json!({ "type": "object", "properties": properties, "additionalProperties": false })
        }
        Kind::Targets(item) => json!({
            "type": "array",
            "items": { "$ref": format!("#/components/schemas/{item}") },
            "maxItems": if item == "Rule" { MAX_RULES } else { MAX_SHARES },
        }),
    }
}

fn describe_targets(schemas: &mut Value) {
    let list = |items: Value| json!({ "type": "array", "minItems": 1, "items": items });
    let object = |required: &[&str], properties: Value| json!({ "type": "object", "required": required, "properties": properties, "additionalProperties": false });
    let (url, time) =
        (json!({ "type": "string" }), json!({ "type": "string", "format": "date-time" }));
    schemas["When"] = json!({
        "type": "object",
        "description": "All of these must hold. A list holds if any of its items does.",
        "properties": {
            "device": list(json!({ "type": "string", "enum": Device::NAMES })),
            "os": list(json!({ "type": "string", "enum": System::NAMES })),
            "country": list(json!({ "type": "string", "example": "DE" })),
            "language": list(json!({ "type": "string", "example": "pt-BR" })),
            "query": {
                "type": "object",
                "description": "For each key its value, or `true` for any value.",
                "additionalProperties": { "type": ["string", "boolean"] },
            },
            "from": time,
            "until": time,
        },
        "minProperties": 1,
        "additionalProperties": false,
    });
    let (when, weight) = (
        json!({ "$ref": "#/components/schemas/When" }),
        json!({ "type": "integer", "minimum": 0 }),
    );
    let id = json!({
        "type": "string",
        "description": "Its clicks go by this. Without one, it gets that of the item which it replaces, or else a new one.",
    });
    schemas["Rule"] =
        object(&["when", "longUrl"], json!({ "id": id, "when": when, "longUrl": url }));
    schemas["SplitTarget"] =
        object(&["longUrl", "weight"], json!({ "id": id, "longUrl": url, "weight": weight }));
}
