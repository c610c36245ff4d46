//! Bril's text: its parser and its printer.

use crate::program::{ESCAPES, Func, Import, Instr, Line, Literal, Name, Program};
use crate::program::{named_type, type_name};
use logos::Logos;
use ovir_ir::{Diagnostic, Source, Type};
use std::fmt::{self, Write};

type Parsed<T> = Result<T, Diagnostic>;

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
#[logos(subpattern word = r"[_%A-Za-z][_%.A-Za-z0-9]*")]
enum Token {
    #[regex("(?&word)")]
    Word,
    #[regex("@(?&word)")]
    Function,
    #[regex(r"\.(?&word)")]
    Label,
    #[regex(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    Number,
    #[regex(r"'([^\n]|\\[0abtnvfr])'")]
    Char,
    #[regex(r#""[^"\n]*""#)]
    Path,
    #[regex("[(){}<>:;,=]")]
    Mark,
    Invalid,
    End,
}

pub fn parse(source: &Source) -> Parsed<Program<'_>> {
    let mut parser = Parser { source, lexer: Token::lexer(source.text()), token: Token::End };
    parser.advance();
    let mut program = Program::default();
    while parser.token != Token::End {
        if parser.eat("from") {
            parser.imports(&mut program.imports)?;
        } else {
            program.functions.push(parser.function()?);
        }
    }
    Ok(program)
}

/// What follows `# ARGS:`, the comment in which Bril's tools look for the arguments of `@main`.
pub fn args_comment(text: &str) -> Option<&str> {
    let (before, after) = text.split_once("ARGS:")?;
    let line = after.lines().next()?;
    before.trim_end_matches([' ', '\t']).ends_with('#').then(|| line.trim())
}

struct Parser<'a> {
    source: &'a Source,
    lexer: logos::Lexer<'a, Token>,
    token: Token,
}

impl<'a> Parser<'a> {
    fn current(&self) -> Name<'a> {
        Name { text: self.lexer.slice(), loc: self.source.loc(self.lexer.span().start) }
    }

    /// Moves on, and gives the token that it leaves.
    fn advance(&mut self) -> Name<'a> {
        let left = self.current();
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        left
    }

    fn unexpected(&self, expected: &str) -> Diagnostic {
        let found = self.current();
        found.error(match self.token {
            Token::End => format!("expected {expected}, but the file ends; is it cut short?"),
            _ => format!("expected {expected}, found `{}`", found.text.trim_end()),
        })
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.lexer.slice() == text;
        if is_there {
            self.advance();
        }
        is_there
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    /// Takes a token of one kind, less its sigil or quotes.
    fn take(&mut self, token: Token, what: &str) -> Parsed<Name<'a>> {
        if self.token != token {
            return Err(self.unexpected(what));
        }
        let Name { text, loc } = self.advance();
        let text = match token {
            Token::Function | Token::Label => &text[1..],
            Token::Char | Token::Path => &text[1..text.len() - 1],
            _ => text,
        };
        Ok(Name { text, loc })
    }

    fn function_name(&mut self) -> Parsed<Name<'a>> {
        self.take(Token::Function, "a function such as `@main`")
    }

    /// Parses items between commas, up to and with `close`.
    fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn imports(&mut self, imports: &mut Vec<Import<'a>>) -> Parsed<()> {
        let path = self.take(Token::Path, "a path in double quotes")?;
        self.expect("import")?;
        self.list(";", |parser| {
            let function = parser.function_name()?;
            let alias = if parser.eat("as") { parser.function_name()? } else { function };
            imports.push(Import { path, function, alias });
            Ok(())
        })
    }

    fn function(&mut self) -> Parsed<Func<'a>> {
        let name = self.function_name()?;
        let mut params = Vec::new();
        if self.eat("(") {
            self.list(")", |parser| {
                let name = parser.take(Token::Word, "a parameter")?;
                parser.expect(":")?;
                params.push((name, parser.ty()?));
                Ok(())
            })?;
        }
        let result = self.eat(":").then(|| self.ty()).transpose()?;
        self.expect("{")?;
        let mut lines = Vec::new();
        while !self.eat("}") {
            if self.token == Token::Label {
                lines.push(Line::Label(self.take(Token::Label, "a label")?));
                self.expect(":")?;
            } else {
                lines.push(Line::Instr(self.instr()?));
            }
        }
        Ok(Func { name, params, result, lines })
    }

    fn ty(&mut self) -> Parsed<Type> {
        let mut pointers = 0;
        while self.eat("ptr") {
            self.expect("<")?;
            pointers += 1;
        }
        let ty = named_type(self.take(Token::Word, "a type")?, pointers)?;
        (0..pointers).try_for_each(|_| self.expect(">"))?;
        Ok(ty)
    }

    fn instr(&mut self) -> Parsed<Instr<'a>> {
        let first = self.take(Token::Word, "an instruction, a label or `}`")?;
        let mut instr = Instr::new(first);
        if self.eat(":") {
            instr.dest = Some((first, self.ty()?));
            self.expect("=")?;
            instr.op.text = self.take(Token::Word, "an operation")?.text;
        } else if self.eat("=") {
            return Err(first.error(format!("`{first}` needs a type, as in `{first}: int = ...`")));
        }
        if instr.op.text == "const" {
            instr.value = Some(self.literal(instr.dest.map(|(_, ty)| ty))?);
            self.expect(";")?;
            return Ok(instr);
        }
        while !self.eat(";") {
            match self.token {
                Token::Function => instr.funcs.push(self.function_name()?),
                Token::Label => instr.labels.push(self.take(Token::Label, "a label")?),
                _ => instr.args.push(self.take(Token::Word, "a variable or `;`")?),
            }
        }
        Ok(instr)
    }

    fn literal(&mut self, ty: Option<Type>) -> Parsed<Literal> {
        if self.token == Token::Number || matches!(self.lexer.slice(), "true" | "false") {
            return Literal::parse(self.advance(), ty);
        }
        let text = self.take(Token::Char, "a number, a character, `true` or `false`")?.text;
        let mut chars = text.chars();
        let (first, letter) = (chars.next().unwrap_or_default(), chars.next());
        let escaped = ESCAPES.iter().find(|&&(known, _)| Some(known) == letter);
        Ok(Literal::Char(escaped.map_or(first, |&(_, meant)| meant)))
    }
}

pub fn print(out: &mut String, func: &Func) -> fmt::Result {
    write!(out, "@{}", func.name)?;
    for (index, &(name, ty)) in func.params.iter().enumerate() {
        write!(out, "{}{name}: {}", if index == 0 { "(" } else { ", " }, type_name(ty))?;
    }
    if !func.params.is_empty() {
        out.push(')');
    }
    if let Some(ty) = func.result {
        write!(out, ": {}", type_name(ty))?;
    }
    out.push_str(" {\n");
    for line in &func.lines {
        match line {
            Line::Label(label) => out.extend([".", label.text, ":\n"]),
            Line::Instr(instr) => print_instr(out, instr)?,
        }
    }
    out.write_str("}\n")
}

fn print_instr(out: &mut String, instr: &Instr) -> fmt::Result {
    out.push_str("  ");
    if let Some((name, ty)) = instr.dest {
        write!(out, "{name}: {} = ", type_name(ty))?;
    }
    out.push_str(instr.op.text);
    if let Some(value) = instr.value {
        write!(out, " {value}")?;
    }
    for (sigil, names) in [(" @", &instr.funcs), (" ", &instr.args), (" .", &instr.labels)] {
        out.extend(names.iter().flat_map(|name| [sigil, name.text]));
    }
    out.write_str(";\n")
}
