"""A tiny Llama, and a real Trainer that saves it."""

import torch
import transformers


def llama(**changes):
    torch.manual_seed(0)
    sizes = {"vocab_size": 23, "hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(num_attention_heads=2, **sizes | changes))


def train(folder, resume=None, **options):
    """Four steps, with a save after every second."""
    rows = torch.randint(23, (16, 6), generator=torch.Generator().manual_seed(0))
    arguments = transformers.TrainingArguments(
        str(folder), max_steps=4, save_steps=2, learning_rate=0.01, use_cpu=True, disable_tqdm=True, **options
    )
    trainer = transformers.Trainer(llama(), arguments, train_dataset=[{"input_ids": r, "labels": r} for r in rows])
    trainer.train(resume and str(resume))
    return trainer.model
