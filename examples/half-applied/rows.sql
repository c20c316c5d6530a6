INSERT INTO customers VALUES (1, 'ada@example.com'), (2, 'bo@example.com'), (3, 'ada@example.com');
INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3), (4, 3);
