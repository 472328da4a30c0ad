pub struct Entry<'a> {
    pub path: &'a str,
    pub status: u16,
    pub millis: u32,
}

/// Reads "METHOD PATH STATUS MILLIS". The query string is dropped from the path.
pub fn parse_line(line: &str) -> Option<Entry<'_>> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let [_method, target, status, millis] = fields[..] else {
        return None;
    };
    Some(Entry {
        path: target.split('?').next()?,
        status: status.parse().ok()?,
        millis: millis.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::parse_line;

    #[test]
    fn drops_the_query() {
        assert_eq!(parse_line("GET /a?b=1 200 12").unwrap().path, "/a");
    }

    #[test]
    fn rejects_short_lines() {
        assert!(parse_line("GET /a").is_none());
    }
}
