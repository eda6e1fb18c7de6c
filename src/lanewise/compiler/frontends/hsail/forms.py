"""Reads a mnemonic such as `add_ftz_f32` by the rules of a module's dialect."""

from typing import Any

from lanewise.compiler.frontends.hsail.model import (
    NONE,
    TYPES,
    Dialect,
    Form,
    InvalidError,
    Module,
    Type,
)
from lanewise.compiler.frontends.hsail.rules import MODIFIERS, REFUSED, RESPELT, RULES, Rule


def read(mnemonic: str, module: Module) -> Form:
    opcode, *words = mnemonic.split("_")
    if opcode in REFUSED:
        return Form(opcode, slots="*", refused=REFUSED[opcode])
    if opcode not in RULES:
        raise InvalidError(f"there is no instruction {opcode[:60]!a}")
    types: list[Type] = []
    while words and words[-1] in TYPES and len(types) < 2:
        types.insert(0, TYPES[words.pop()])
    type, source, *_ = *types, NONE, NONE
    found = _find(opcode, words, type, source, module.dialect)
    if isinstance(found, str):
        if isinstance(_find(opcode, words, type, source, Dialect.EARLY), str):
            raise InvalidError(found)
        reason = f": {found}" if RULES[opcode][0][0] >= module.dialect else ""
        raise InvalidError(f"'{mnemonic}' is a spelling from before HSAIL 1.0{reason}")
    form, rule = found
    if module.is_final:
        _check_model(form, words, module)
        if not module.is_full:
            _check_base_profile(form, rule)
    if "round?" in rule.modifiers and not form.round:
        return form._replace(round=module.rounding)
    return form


def _find(
    opcode: str, words: list[str], type: Type, source: Type, dialect: Dialect
) -> tuple[Form, Rule] | str:
    """The form and its rule, or what is wrong."""
    words = [
        RESPELT[word][0] if word in RESPELT and dialect <= RESPELT[word][1] else word
        for word in words
    ]
    named = "_".join(filter(None, (type.name, source.name)))
    problem = f"'{opcode}' cannot have the type {named}" if named else f"'{opcode}' needs a type"
    best = -1
    for last, meaning, rule in RULES[opcode]:
        if dialect > last or not (_lists(rule.types, type) and _lists(rule.sources, source)):
            continue
        fields: dict[str, Any] = {}
        left, lacking = list(words), ""
        for modifier in rule.modifiers.split():
            field, spellings = MODIFIERS[modifier.rstrip("?")]
            # The older dialects did not agree on the order of modifiers.
            candidates = left[:1] if dialect == Dialect.FINAL else left
            if word := next((each for each in candidates if each in spellings), ""):
                left.remove(word)
                fields[field] = word
            elif not modifier.endswith("?"):
                lacking = f"'{opcode}' needs one of _{', _'.join(spellings)}"
                lacking += f" before _{left[0][:60]}" if left else ""
                break
        if not left and not lacking:
            fields.pop("", None)
            return Form(meaning, type, source, rule.slots, **fields), rule
        if len(words) - len(left) > best:
            best = len(words) - len(left)
            problem = lacking or f"'{opcode}' cannot have the modifier _{left[0][:60]} there"
    return problem


def _lists(names: str, type: Type) -> bool:
    return type.name in (names.split() or [""])


def _check_model(form: Form, words: list[str], module: Module) -> None:
    flat, own = module.address_bits(""), module.address_bits(form.segment)
    wanted = {
        **dict.fromkeys(("lda", "nullptr"), (own, 0)),
        **dict.fromkeys(("icall", "kernargbaseptr"), (flat, 0)),
        "segmentp": (1, flat),
        "ftos": (own, flat),
        "stof": (flat, own),
    }.get(form.opcode)
    if wanted and wanted != (form.type.bits, form.source.bits):
        raise InvalidError(f"the types of '{form.opcode}' must be the size of its addresses")
    if form.segment == "group" and ("agent" in words or "system" in words):
        raise InvalidError("the scope of group memory is at most _wg")
    if form.opcode == "st" and form.type.name.endswith(("img", "samp")) and form.segment != "arg":
        raise InvalidError("images and samplers can be stored only to arguments")
    check_type(form.type, module)
    check_type(form.source, module)


def check_type(type: Type, module: Module) -> None:
    if type.name == ("sig32" if module.is_large else "sig64"):
        raise InvalidError(f"{type.name} belongs to the other machine model")
    if type.name.startswith("f64") and not module.is_full:
        raise InvalidError("the base profile has no f64")


def _check_base_profile(form: Form, rule: Rule) -> None:
    if form.opcode == "icall":
        raise InvalidError("the base profile has no icall")
    if "ftz?" in rule.modifiers and not form.ftz:
        raise InvalidError("the base profile needs _ftz here")
    if form.round not in ("", "zeroi", "szeroi"):
        raise InvalidError(f"the base profile has no _{form.round}")
