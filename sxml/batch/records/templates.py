"""How chat templates mark the turns of a rendered conversation."""

from typing import NamedTuple

from sxml.batch._marker_set import MarkerSet


class TurnMarkers(NamedTuple):
    """One chat template's markers. They are literal text, and the longest match wins."""

    model: tuple[str, ...]  # what starts a turn of the model's
    others: tuple[str, ...]  # what starts anyone else's
    ends: tuple[str, ...] = ()
    tool_results: tuple[tuple[str, str], ...] = ()  # pairs around one, after which the model goes on
    inner: tuple[str, ...] = ()  # they look like headers, and are part of the model's turn
    abuts: bool = False  # a header may follow a text directly, with no end between
    bare_system: bool = False  # the system prompt has no header
    joins: bool = False  # a turn is several messages, whose markers the dialect reads
    starts: tuple[str, ...] = ()  # if its markers are ordinary words: how such a transcript begins


def _by_role(header: str, model: str, *ends: str) -> TurnMarkers:
    return TurnMarkers((header.format(model),), (header.partition("{}")[0],), ends)


WITH_TOKENS = (
    TurnMarkers(  # ChatML: Qwen, Hermes, Phi-4 and many more
        ("<|im_start|>assistant", "<|im_start|>assistant<|im_sep|>"),
        ("<|im_start|>",),
        ("<|im_end|>", "<|endoftext|>", "</s>"),
        inner=("<|im_start|>think", "<|im_start|>answer"),
    ),
    _by_role(
        "<|start_header_id|>{}<|end_header_id|>", "assistant", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"
    ),
    _by_role("<|header_start|>{}<|header_end|>", "assistant", "<|eot|>", "<|eom|>"),  # Llama 4
    _by_role("<start_of_turn>{}", "model", "<end_of_turn>", "<eos>"),  # Gemma 1 to 3
    TurnMarkers(
        ("<|turn>model",), ("<|turn>",), ("<turn|>", "<eos>"), (("<|tool_response>", "<tool_response|>"),)
    ),
    _by_role("<|start_of_role|>{}<|end_of_role|>", "assistant", "<|end_of_text|>"),  # Granite
    _by_role("<seed:bos>{}", "assistant", "<seed:eos>"),
    _by_role("]~b]{}", "ai", "[e~["),  # MiniMax M2
    _by_role("<beginning_of_sentence>{} name=assistant", "ai", "<end_of_sentence>"),  # MiniMax M1
    _by_role(  # Kimi K3
        '<|open|>message role="{}"<|sep|>', "assistant", "<|close|>message<|sep|>", "<|end_of_msg|>"
    ),
    TurnMarkers(
        ("<|im_assistant|>assistant<|im_middle|>",), ("<|im_user|>", "<|im_system|>"), ("<|im_end|>",)
    ),
    TurnMarkers(  # Mistral and Llama 2
        ("[/INST]",),
        ("[INST]", "[SYSTEM_PROMPT]", "[AVAILABLE_TOOLS]", "[MODEL_SETTINGS]"),
        ("</s>", " </s>"),
        (("[TOOL_RESULTS]", "[/TOOL_RESULTS]"),),
    ),
    TurnMarkers(  # DeepSeek
        ("<｜Assistant｜>",),
        ("<｜User｜>", "<｜System｜>"),
        ("<｜end▁of▁sentence｜>",),
        (
            ("<｜tool▁outputs▁begin｜>", "<｜tool▁outputs▁end｜>"),
            ("<｜tool▁output▁begin｜>", "<｜tool▁output▁end｜>"),
            ("<function_results>", "</function_results>"),
        ),
        abuts=True,
        bare_system=True,
    ),
    TurnMarkers(  # GLM, Phi-3, Zephyr, Tülu and Falcon
        ("<|assistant|>",),
        ("<|user|>", "<|prompter|>", "<|system|>", "<|observation|>", "<|tool|>", "<|tool_response|>"),
        ("<|end|>", "</s>", "<|endoftext|>", "<|end_of_text|>"),
        abuts=True,
    ),
    TurnMarkers(  # harmony
        ("<|start|>assistant",), ("<|start|>",), ("<|end|>", "<|call|>", "<|eot|>"), joins=True
    ),
    TurnMarkers(  # Inkling
        ("<|message_model|>",),
        ("<|message_user|>", "<|message_system|>", "<|message_tool|>"),
        ("<|content_model_end_sampling|>",),
        joins=True,
    ),
    TurnMarkers(  # Cohere
        ("<|CHATBOT_TOKEN|>",), ("<|USER_TOKEN|>", "<|SYSTEM_TOKEN|>"), ("<|END_OF_TURN_TOKEN|>",)
    ),
    TurnMarkers(  # Apertus
        ("<|assistant_start|>",),
        ("<|user_start|>", "<|system_start|>", "<|developer_start|>"),
        ("<|assistant_end|>", "<|user_end|>"),
    ),
    TurnMarkers(  # Apriel
        ("<|begin_assistant|>",),
        ("<|begin_user|>", "<|begin_system|>", "<|begin_tool_result|>"),
        ("\n<|end|>",),
    ),
    TurnMarkers(  # Nemotron
        ("<SPECIAL_11>Assistant",), ("<SPECIAL_10>", "<SPECIAL_11>"), ("\n<SPECIAL_12>",)
    ),
    TurnMarkers(  # Ling
        ("<role>ASSISTANT</role>",),
        ("<role>HUMAN</role>", "<role>SYSTEM</role>", "<role>OBSERVATION</role>"),
        ("<|role_end|>",),
    ),
    TurnMarkers(  # GigaChat
        ("assistant<|role_sep|>", "function call<|role_sep|>"),
        tuple(f"{role}<|role_sep|>" for role in ("user", "system", "developer system", "function result")),
        ("<|message_sep|>",),
    ),
    TurnMarkers(("[|assistant|]",), ("[|user|]", "[|system|]", "[|tool|]"), ("[|endofturn|]",)),  # EXAONE
)

IN_WORDS = (
    TurnMarkers(  # Laguna
        ("<assistant>",), ("<user>", "<system>", "<tool_response>"), ("</assistant>",), starts=("〈|EOS|〉<",)
    ),
    # What is left of Llama 3, and of ChatML and Gemma, when they are decoded without special tokens.
    TurnMarkers(("assistant\n\n",), ("user\n\n", "ipython\n\n"), starts=("system\n\n", "user\n\n")),
    TurnMarkers(("\nassistant\n", "\nmodel\n"), ("\nuser\n", "\ntool\n"), starts=("system\n", "user\n")),
    TurnMarkers(("\r\nassistant\r\n", "\r\nmodel\r\n"), ("\r\nuser\r\n",), starts=("system\r\n", "user\r\n")),
    TurnMarkers(("\n\nAssistant:",), ("\n\nHuman:",), starts=("Human:",)),
    TurnMarkers(
        ("\nAssistant:", " Assistant:"), ("\nUser:",), starts=("A conversation between User and Assistant",)
    ),
    TurnMarkers(  # Vicuna
        ("ASSISTANT:",), ("USER:",), ("</s>",), starts=("A chat between a curious", "USER:")
    ),
    TurnMarkers(  # Alpaca
        ("### Response:",),
        ("### Instruction:",),
        ("</s>",),
        starts=("Below is an instruction that describes", "### Instruction:"),
    ),
    TurnMarkers(  # Orca, Solar and Guanaco
        ("### Assistant:",),
        ("### User:", "### Human:"),
        ("</s>",),
        starts=("### System:", "### User:", "### Human:"),
    ),
    TurnMarkers(  # OpenChat
        ("GPT4 Correct Assistant:",), ("GPT4 Correct User:",), ("<|end_of_turn|>",), starts=("GPT4 Correct ",)
    ),
)

# A model may also write such a dialogue itself, so it is split only with an `ambiguous_transcript` fault.
DIALOGUE = TurnMarkers(
    ("\nAssistant:", "\nassistant:", "\nASSISTANT:", "\nAI:"),
    ("\nUser:", "\nuser:", "\nUSER:", "\nHuman:"),
    starts=("User:", "user:", "System:", "system:", "SYSTEM:", "Human:"),
)

TEMPLATE_OF = {header: one for one in WITH_TOKENS for header in (*one.model, *one.others)}
# Tokens that may stand before the first turn, or pad the last.
FILLERS = (
    *("<s>", "</s>", "<bos>", "<BOS>", "<BOS_TOKEN>", "<eos>"),
    *("<pad>", "<unk>", "<sop>", "[gMASK]", "]~!b[", "[PAD]"),
)
# A transcript begins with one of `STARTS`, or contains one of `HEADERS`.
STARTS = (
    *FILLERS,
    *(header for header in TEMPLATE_OF if "<" not in header),
    *(start for one in (*IN_WORDS, DIALOGUE) for start in one.starts),
)
HEADERS = MarkerSet(header[header.index("<") :] for header in TEMPLATE_OF if "<" in header)
