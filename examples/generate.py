"""generate.py LIBRARY: distilgpt2 meets two classic mistakes, and carries on."""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

NAME = "distilbert/distilgpt2"
device = "cuda" if torch.cuda.is_available() else "cpu"
tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME).to(device)


def generate(prompt: str) -> str:
    torch.manual_seed(0)
    inputs = tokenizer(prompt, return_tensors="pt").to(device)
    ids = model.generate(**inputs, max_new_tokens=20, do_sample=True)
    return str(tokenizer.decode(ids[0]))


unchecked = generate("The GPU is")

torch.ops.load_library(sys.argv[1])

tokenizer.add_tokens(["<user>"])
for prompt in ["<user> Hello", "word " * 1100]:
    try:
        generate(prompt)
        sys.exit("a bad prompt got through")
    except IndexError as error:
        print(error)

if generate("The GPU is") != unchecked:
    sys.exit("the text has changed")
print(f"The next prompt gives the same text as without atguard: {unchecked!r}")
