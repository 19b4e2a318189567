//! The text of a pipeline: names with commas between them, each with a list in parentheses or not.

/// Far deeper than any real pipeline, and safe to recurse on.
const MAX_NESTING: usize = 100;

pub(super) struct Element<'a> {
    /// With its parameters.
    pub name: &'a str,
    pub inner: Vec<Element<'a>>,
}

impl<'a> Element<'a> {
    /// What stands between `<` and `>`, if the name is `stem<…>`; nothing if it is `stem`.
    pub(super) fn parameters_of(&self, stem: &str) -> Option<Vec<&'a str>> {
        match self.name.strip_prefix(stem)? {
            "" | "<>" => Some(Vec::new()),
            rest => Some(rest.strip_prefix('<')?.strip_suffix('>')?.split(';').collect()),
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Element<'_>>, String> {
    let mut rest = text;
    match list(&mut rest, 0) {
        Err(cause) => Err(cause),
        Ok(Some(elements)) if rest.is_empty() => Ok(elements),
        Ok(_) => Err(format!("invalid pipeline '{text}'")),
    }
}

/// `None` if a parenthesis is not closed.
fn list<'a>(rest: &mut &'a str, depth: usize) -> Result<Option<Vec<Element<'a>>>, String> {
    if depth > MAX_NESTING {
        return Err(format!("the pipeline nests more than {MAX_NESTING} deep"));
    }
    let eat = |rest: &mut &str, sign| rest.strip_prefix(sign).map(|after| *rest = after).is_some();
    let mut elements = Vec::new();
    loop {
        let name;
        (name, *rest) = rest.split_at(rest.find([',', '(', ')']).unwrap_or(rest.len()));
        let inner = if eat(rest, '(') {
            list(rest, depth + 1)?.filter(|_| eat(rest, ')'))
        } else {
            Some(Vec::new())
        };
        let Some(inner) = inner else { return Ok(None) };
        elements.push(Element { name, inner });
        if !eat(rest, ',') {
            return Ok(Some(elements));
        }
    }
}
