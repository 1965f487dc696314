version: "3.1"

nlu:
- intent: greet
  examples: |
    - hola
    - hola, cómo eres?
    - hola, como es tú?

- intent: goodbye
  examples: |
    - adiós, tengas un día bueno
    - hasta tiempo próximo
    - Tengo que ir
    - aquello es todo para hoy
    - aquello es todo por hoy

- intent: thank
  examples: |
    - eres muy amable

- intent: affirm
  examples: |
    - correcto
    - exactamente
    - perfecto

- intent: deny
  examples: |
    - no
    - no ahora
    - no hoy
    - no, nada más
    - No soy interesado

- intent: rent_bike
  examples: |
    - Quiero alquilar una bicicleta
    - Necesito una bicicleta
    - puede reservo una bicicleta?
    - Me gustaría hacer una reserva
    - Quiero alquilar una bicicleta en [Madrid](city)
    - Necesito una bicicleta en [Valencia](city) mañana
    - ¿hay bicis en [Londres]{"entity": "city", "value": "London"}?
    - reserva una bicicleta en [París]{"entity": "city", "value": "Paris"}, por favor
    - Soy en [Bilbao](city) y yo necesitan una bicicleta
    - puede alquilo una bicicleta en [Roma]{"entity": "city", "value": "Rome"} esta tarde?
    - quiero una bici [eléctrica]{"entity": "bike", "value": "electric"}
    - una [eléctrica]{"entity": "bike", "value": "electric"}, por favor
    - Quiero alquilar una bicicleta [eléctrica]{"entity": "bike", "value": "electric"} en [Barcelona](city)
    - es allí una bicicleta [eléctrica]{"entity": "bike", "value": "electric"} disponible en [Lisboa]{"entity": "city", "value": "Lisbon"}?
    - Necesito una bicicleta de [monte]{"entity": "bike", "value": "mountain"} para el fin de semana
    - reserva una bicicleta de [monte]{"entity": "bike", "value": "mountain"} en [Granada](city)
    - Estoy buscando una bicicleta [plegable]{"entity": "bike", "value": "folding"}
    - puede alquilo una bicicleta [plegable]{"entity": "bike", "value": "folding"} en [Berlín]{"entity": "city", "value": "Berlin"}?
    - Me gustaría una bicicleta [portátil]{"entity": "bike", "value": "folding"} para mi viaje

- intent: inform
  examples: |
    - en [Madrid](city)
    - dentro [Madrid](city)
    - en [Barcelona](city), por favor
    - dentro [Barcelona](city), por favor
    - [Valencia](city)
    - [València]{"entity": "city", "value": "Valencia"}
    - [París]{"entity": "city", "value": "Paris"}
    - Soy en [Granada](city)
    - Soy dentro [Granada](city)
    - la ciudad es [Bilbao](city)
    - aquí en [Sevilla]{"entity": "city", "value": "London"}
    - [eléctrico]{"entity": "bike", "value": "electric"}
    - un [eléctrico]{"entity": "bike", "value": "electric"} un
    - un [eléctrico]{"entity": "bike", "value": "electric"} uno
    - Prefiero la bicicleta [eléctrica]{"entity": "bike", "value": "electric"}
    - una bicicleta de [montaña]{"entity": "bike", "value": "mountain"}
    - una bicicleta de [monte]{"entity": "bike", "value": "mountain"}
    - Prefiero la bicicleta de [monte]{"entity": "bike", "value": "mountain"}
    - Prefiero la bicicleta de [montaña]{"entity": "bike", "value": "mountain"}
    - [plegable]{"entity": "bike", "value": "folding"}, por favor
    - [plegando]{"entity": "bike", "value": "folding"}, por favor

- intent: report_problem
  examples: |
    - mi bicicleta es rota
    - la [rueda]{"entity": "part", "value": "wheel"} hace un ruido extraño
    - Tengo un problema con mi bicicleta
    - Tengo un problema con la [cadena]{"entity": "part", "value": "chain"}
    - Tengo un problema con el [cadena]{"entity": "part", "value": "chain"}
    - Me accidenté

# Stories and responses know only the first name of each kind.
- synonym: folding
  examples: |
    - plegable
    - portátil
    - plegando

- lookup: city
  examples: |
    - Madrid
    - Barcelona
    - Valencia
    - València
    - Granada
    - Bilbao
    - Lisboa
    - Lisbon
    - Londres
    - London
    - París
    - Paris
    - Roma
    - Rome
    - Berlín
    - Berlin
- synonym: Valencia
  examples: |
    - València
- synonym: Lisbon
  examples: |
    - Lisboa
- synonym: London
  examples: |
    - Londres
- synonym: Paris
  examples: |
    - París
- synonym: Rome
  examples: |
    - Roma
- synonym: Berlin
  examples: |
    - Berlín
