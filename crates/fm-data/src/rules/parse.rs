//! The grammar of expressions. `docs/rules.md` describes it for users.

use fm_core::{Error, Result, ensure};
use strum::VariantArray;

use super::calendar::{Part, UNITS};
use super::expr::{Expr, Function, Relation};
use super::lex::{Token, tokens};
use super::operand::{Operand, Scope};
use crate::limits::{MAX_EXPRESSION_PARTS, MAX_NESTING};

/// What a user has written.
pub enum Statement {
    Test(Expr),
    /// A key, and the column that it decides. The data says how.
    Decides(Expr, usize),
}

pub fn parse(text: &str, scope: Scope<'_>) -> Result<Statement> {
    let mut parser = Parser { tokens: tokens(text)?, at: 0, depth: 0, scope };
    let first = parser.nested(Parser::expression)?;
    let statement = if parser.eat("decides") {
        let Operand::Value(Expr::Column(column)) = parser.atom()? else {
            return Err(Error::Invalid("'decides' must be followed by a column".into()));
        };
        Statement::Decides(scope.value(first)?, column)
    } else {
        Statement::Test(scope.truth(first)?)
    };
    if parser.at < parser.tokens.len() {
        return Err(parser.expected("an operator or the end"));
    }
    Ok(statement)
}

struct Parser<'a> {
    tokens: Vec<Token>,
    at: usize,
    depth: usize,
    scope: Scope<'a>,
}

impl Parser<'_> {
    fn eat(&mut self, sign: &'static str) -> bool {
        let is_next = self.tokens.get(self.at) == Some(&Token::Sign(sign));
        self.at += usize::from(is_next);
        is_next
    }

    /// Takes the next token if it is a word that `meaning` knows.
    fn eat_word<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let Some(Token::Word(word)) = self.tokens.get(self.at) else { return None };
        let found = meaning(&word.to_lowercase())?;
        self.at += 1;
        Some(found)
    }

    fn expect(&mut self, sign: &'static str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("'{sign}'"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.tokens.get(self.at).map_or("the end".into(), Token::to_string);
        Error::Invalid(format!("expected {what}, and found {found}"))
    }

    /// Every way into a deeper level passes here.
    fn nested(&mut self, inner: fn(&mut Self) -> Result<Operand>) -> Result<Operand> {
        self.depth += 1;
        ensure!(
            self.depth <= MAX_NESTING,
            "it nests more than {MAX_NESTING} levels deep, which is the limit"
        );
        let operand = inner(self)?;
        self.depth -= 1;
        if let Operand::Value(expr) = &operand {
            ensure!(
                expr.depth() <= MAX_NESTING,
                "it nests more than {MAX_NESTING} levels deep, which is the limit"
            );
            ensure!(
                expr.nodes().count() <= MAX_EXPRESSION_PARTS,
                "it has more than {MAX_EXPRESSION_PARTS} parts, which is the limit"
            );
        }
        Ok(operand)
    }

    fn expression(&mut self) -> Result<Operand> {
        if !self.eat("if") {
            return self
                .joined("or", Expr::Any, |own| own.joined("and", Expr::All, Self::negation));
        }
        let condition = self.nested(Self::expression)?;
        self.expect("then")?;
        let consequence = self.nested(Self::expression)?;
        Ok(self.scope.truth(condition)?.implies(self.scope.truth(consequence)?).into())
    }

    fn joined(
        &mut self,
        sign: &'static str,
        join: fn(Vec<Expr>) -> Expr,
        part: fn(&mut Self) -> Result<Operand>,
    ) -> Result<Operand> {
        let mut parts = vec![part(self)?];
        while self.eat(sign) {
            parts.push(part(self)?);
        }
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        Ok(join(parts.into_iter().map(|part| self.scope.truth(part)).collect::<Result<_>>()?)
            .into())
    }

    fn negation(&mut self) -> Result<Operand> {
        if !self.eat("not") {
            return self.comparison();
        }
        let inner = self.nested(Self::negation)?;
        Ok(self.scope.truth(inner)?.negated().into())
    }

    fn comparison(&mut self) -> Result<Operand> {
        let scope = self.scope;
        let mut left = self.sum()?;
        let asks_missing = self.eat("is");
        let is_negated = self.eat("not");
        let test = if asks_missing {
            self.eat_word(|word| ["missing", "null"].contains(&word).then_some(()))
                .ok_or_else(|| self.expected("'missing'"))?;
            let Operand::Value(Expr::Column(column)) = left else {
                return Err(Error::Invalid("only a column can be missing".into()));
            };
            Expr::IsMissing(column)
        } else if self.eat("in") {
            self.expect("(")?;
            scope.among(left, self.arguments()?)?
        } else if self.eat("between") {
            let low = scope.compare(Relation::AtMost, self.sum()?, left.clone())?;
            self.expect("and")?;
            Expr::All(vec![low, scope.compare(Relation::AtMost, left, self.sum()?)?])
        } else if is_negated {
            return Err(self.expected("'in' or 'between'"));
        } else {
            let mut tests = Vec::new();
            while let Some((relation, is_reversed)) = self.relation() {
                let right = self.sum()?;
                let earlier = std::mem::replace(&mut left, right.clone());
                let [a, b] = if is_reversed { [right, earlier] } else { [earlier, right] };
                tests.push(scope.compare(relation, a, b)?);
            }
            match tests.len() {
                0 => return Ok(left),
                1 => tests.remove(0),
                _ => Expr::All(tests),
            }
        };
        Ok(if is_negated { test.negated() } else { test }.into())
    }

    fn relation(&mut self) -> Option<(Relation, bool)> {
        let all = [
            ("=", (Relation::Equal, false)),
            ("!=", (Relation::Unequal, false)),
            ("<", (Relation::Less, false)),
            ("<=", (Relation::AtMost, false)),
            (">", (Relation::Less, true)),
            (">=", (Relation::AtMost, true)),
        ];
        all.into_iter().find(|(sign, _)| self.eat(sign)).map(|(_, relation)| relation)
    }

    fn sum(&mut self) -> Result<Operand> {
        let terms = self.chain(["+", "-"], |own| {
            let factors = own.chain(["*", "/"], Self::signed)?;
            own.scope.product(factors)
        })?;
        self.scope.sum(terms)
    }

    /// Parts between the two `signs`, each with whether it follows the second.
    fn chain(
        &mut self,
        signs: [&'static str; 2],
        part: fn(&mut Self) -> Result<Operand>,
    ) -> Result<Vec<(Operand, bool)>> {
        let mut parts = vec![(part(self)?, false)];
        while let Some(sign) = signs.into_iter().position(|sign| self.eat(sign)) {
            parts.push((part(self)?, sign == 1));
        }
        Ok(parts)
    }

    fn signed(&mut self) -> Result<Operand> {
        if !self.eat("-") {
            return self.atom();
        }
        match self.nested(Self::signed)? {
            Operand::Digits(digits) if !digits.starts_with('-') => {
                Ok(Operand::Digits(format!("-{digits}")))
            }
            other => self.scope.sum(vec![(other, true)]),
        }
    }

    /// Those after an opening bracket.
    fn arguments(&mut self) -> Result<Vec<Operand>> {
        let mut all = vec![self.nested(Self::expression)?];
        while self.eat(",") {
            all.push(self.nested(Self::expression)?);
        }
        self.expect(")").map(|()| all)
    }

    fn atom(&mut self) -> Result<Operand> {
        let scope = self.scope;
        let token = self.tokens.get(self.at).cloned();
        let error = self.expected("a column, a number or a text");
        self.at += 1;
        match token {
            Some(Token::Sign("(")) => {
                let inner = self.nested(Self::expression)?;
                self.expect(")").map(|()| inner)
            }
            Some(Token::Number(digits)) => {
                let unit = |word: &str| {
                    UNITS.iter().find(|unit| unit.0 == word.strip_suffix('s').unwrap_or(word))
                };
                let number = digits.parse::<f64>().unwrap_or_default();
                Ok(match self.eat_word(unit) {
                    Some((_, seconds)) => Expr::Seconds((number * seconds).min(f64::MAX)).into(),
                    None => Operand::Digits(digits),
                })
            }
            Some(Token::Word(name)) if self.eat("(") => {
                let arguments = self.arguments()?;
                let lower = name.to_lowercase();
                match (lower.parse(), lower.parse()) {
                    (Ok(function), _) => scope.call(function, arguments),
                    (_, Ok(part)) => scope.part(part, arguments),
                    _ => Err(unknown_function(&name)),
                }
            }
            Some(Token::Word(word))
                if !scope.has_column(&word)
                    && ["true", "false"].contains(&&*word.to_lowercase()) =>
            {
                Ok(Operand::Text(word))
            }
            Some(Token::Quoted(text)) if !scope.has_column(&text) => Ok(Operand::Text(text)),
            Some(Token::Word(name) | Token::Name(name) | Token::Quoted(name)) => {
                scope.column(&name)
            }
            Some(Token::Text(text)) => Ok(Operand::Text(text)),
            Some(Token::Sign(_)) | None => Err(error),
        }
    }
}

fn unknown_function(name: &str) -> Error {
    let functions = Function::VARIANTS.iter().map(Function::to_string);
    let all: Vec<String> = functions.chain(Part::VARIANTS.iter().map(Part::to_string)).collect();
    fm_core::text::unknown("function", name, &all.join(", "))
}
