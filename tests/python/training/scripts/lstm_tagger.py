"""Tags each word of padded sentences by whether it exceeds the next, with a bidirectional LSTM."""

import mindspore.dataset as ds
import numpy as np
from mindspore.experimental import optim

import mindspore as ms
from mindspore import nn

random = np.random.RandomState(4)
WORDS, TAGS, PADDING = 12, 2, -100


def initialize(net):
    for parameter in net.trainable_params():
        center = 1 if "gamma" in parameter.name else 0
        parameter.set_data(ms.Tensor(random.normal(center, 0.3, parameter.shape), ms.float32))


class Tagger(nn.Cell):
    def __init__(self, embedding_dim=6, hidden_dim=8):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, embedding_dim, padding_idx=0)
        self.lstm = nn.LSTM(embedding_dim, hidden_dim, bidirectional=True, batch_first=True)
        self.hidden2tag = nn.Dense(2 * hidden_dim, TAGS)

    def construct(self, words, lengths):
        outputs, _ = self.lstm(self.embedding(words), seq_length=lengths)
        return self.hidden2tag(outputs)


sentences = [random.randint(1, WORDS, random.randint(2, 7)).astype(np.int32) for _ in range(40)]


def examples():
    for words in sentences:
        yield words, np.int32(len(words)), (words > np.roll(words, -1)).astype(np.int32)


dataset = ds.GeneratorDataset(examples, ["words", "length", "tags"])
dataset = dataset.padded_batch(8, pad_info={"words": (None, 0), "tags": (None, PADDING)})

model = Tagger()
initialize(model)
loss_fn = nn.CrossEntropyLoss(ignore_index=PADDING)
optimizer = optim.AdamW(model.trainable_params(), lr=0.05)
scheduler = optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.5)


def forward_fn(words, lengths, tags):
    return loss_fn(model(words, lengths).reshape(-1, TAGS), tags.reshape(-1))


grad_fn = ms.value_and_grad(forward_fn, None, optimizer.parameters)

model.set_train()
for epoch in range(4):
    for batch in dataset.create_dict_iterator(num_epochs=1):
        loss, grads = grad_fn(batch["words"], batch["length"], batch["tags"])
        optimizer(grads)
        print(f"epoch {epoch} loss: {loss.item():.6f}")
    scheduler.step()
