"""Learn a vector for each document, and find the documents most like new ones."""

from make_data import sentences

from w2v.models.doc2vec import Doc2Vec, TaggedDocument

documents = []
for topic in ["pet", "fruit", "city", "instrument"]:
    for number in range(100):
        words = [word for sentence in sentences(6, topic, seed=number) for word in sentence]
        documents.append(TaggedDocument(words, tags=[f"{topic}-{number}"]))

model = Doc2Vec(documents, dm=0, dbow_words=1, vector_size=32, epochs=20)

queries = ["our furry rabbit sleeps on the sofa", "tourists crowd the streets of rome"]
vectors = model.infer_vectors([query.split() for query in queries])
for query, vector in zip(queries, vectors, strict=True):
    print(f"{query}:", *(tag for tag, _ in model.dv.most_similar([vector], topn=3)))
